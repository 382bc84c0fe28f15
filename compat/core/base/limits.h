// The limits have moved to the folders that they bound.
#pragma once

#include "cli/limits.h"
#include "core/capture/limits.h"
#include "core/commands/limits.h"
#include "core/diagnose/limits.h"
#include "core/job/limits.h"
#include "core/names/limits.h"
#include "core/python/limits.h"
#include "core/report/limits.h"
#include "core/rules/limits.h"
#include "core/snapshot/limits.h"
#include "core/target/limits.h"
#include "core/torch/limits.h"
#include "core/transcript/limits.h"
#include "core/wording/limits.h"
#include "system/limits.h"
#include "unwind/limits.h"
