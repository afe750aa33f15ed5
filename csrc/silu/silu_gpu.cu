#include "silu/steps.h"
