#include "pools/steps.h"
