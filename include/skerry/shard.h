#pragma once

#include "skerry/shard/admin.h"
#include "skerry/shard/config.h"
#include "skerry/shard/error.h"
#include "skerry/shard/router.h"
#include "skerry/shard/sql.h"
