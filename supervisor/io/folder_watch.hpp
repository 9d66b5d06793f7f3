#pragma once

#include <functional>
#include <optional>

#include "supervisor/base/fd.hpp"
#include "supervisor/base/files.hpp"
#include "supervisor/io/loop.hpp"

namespace blackstart::io {

// Calls back soon after a file in the folder changes; a burst gives one call.
// While the folder is missing or inotify is exhausted, it calls back every second instead.
class FolderWatch {
public:
    enum class Change {
        content,  // written and closed, moved or removed
        touch,    // a new time, mode or owner
    };

    FolderWatch(Loop& loop, Path folder, std::function<void()> on_change, Change change = Change::content);
    FolderWatch(const FolderWatch&) = delete;
    FolderWatch& operator=(const FolderWatch&) = delete;

private:
    void attach();
    void drain();
    void notify();

    Loop& loop_;
    Path folder_;
    std::function<void()> on_change_;
    Change change_;
    Fd inotify_;
    std::optional<FdWatch> watch_;
    Timer settle_, retry_;
};

}  // namespace blackstart::io
