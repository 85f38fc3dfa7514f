// The backend that runs units on this process's engine.
#pragma once

#include "api/backend/backend.h"

struct backend *embedded_new(struct engine *engine, struct loop *loop);
