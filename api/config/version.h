#pragma once

#define STRUCTD_VERSION "0.1.0"
// The version of Redis whose commands structd has. Clients read it to choose features.
#define REDIS_COMMANDS_VERSION "8.8.0"
