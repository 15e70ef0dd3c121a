// All of shapeline::testing.
#pragma once

#include "shapeline/testing/files.h"
#include "shapeline/testing/gradients.h"
#include "shapeline/testing/harness.h"
#include "shapeline/testing/matchers.h"
#include "shapeline/testing/plain.h"
#include "shapeline/testing/status_matchers.h"
