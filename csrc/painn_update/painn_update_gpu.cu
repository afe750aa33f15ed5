#include "painn_update/steps.h"
