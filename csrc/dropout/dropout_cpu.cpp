#include "dropout/steps.h"
