// Has moved.
#pragma once

#include "core/graph/knots.h"
