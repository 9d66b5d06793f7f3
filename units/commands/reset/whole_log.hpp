#pragma once

#include "supervisor/base/files.hpp"

namespace blackstart {

// etcd syncs a write before it acknowledges it, but notes that it is committed only with the next. And
// `--force-new-cluster` drops what is not so noted. This marks every entry in a stopped member's `wal` folder as
// committed, as its election would, and says whether any was not. A damaged log is left for etcd to refuse.
Result<bool> commit_whole_log(const Path& wal);

}  // namespace blackstart
