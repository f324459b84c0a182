#pragma once

#include "proto/descriptor.h"
