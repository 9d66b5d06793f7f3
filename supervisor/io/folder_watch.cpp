#include "supervisor/io/folder_watch.hpp"

#include <sys/inotify.h>

#include <array>

namespace blackstart::io {

FolderWatch::FolderWatch(Loop& loop, Path folder, std::function<void()> on_change, Change change)
    : loop_(loop),
      folder_(std::move(folder)),
      on_change_(std::move(on_change)),
      change_(change),
      settle_(loop),
      retry_(loop) {
    attach();
}

void FolderWatch::attach() {
    watch_.reset();
    inotify_.reset(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
    const uint32_t of_files = change_ == Change::touch ? IN_ATTRIB : IN_CLOSE_WRITE | IN_MOVE | IN_DELETE;
    const uint32_t changes = of_files | IN_DELETE_SELF | IN_MOVE_SELF | IN_ONLYDIR;
    if (!inotify_ || ::inotify_add_watch(inotify_.get(), folder_.c_str(), changes) < 0) {
        inotify_.reset();
        retry_.start(1s, [this] {
            attach();
            notify();
        });
        return;
    }
    watch_.emplace(loop_, inotify_.get(), [this](int) { drain(); });
    watch_->want(FdWatch::readable);
}

void FolderWatch::drain() {
    alignas(inotify_event) std::array<char, 4 * kibibyte> buffer;
    const ssize_t size = ::read(inotify_.get(), buffer.data(), buffer.size());
    bool folder_gone = false;
    for (ssize_t at = 0; at < size;) {
        const auto* event = reinterpret_cast<const inotify_event*>(&buffer[at]);
        folder_gone = folder_gone || (event->mask & (IN_IGNORED | IN_MOVE_SELF));
        at += sizeof(inotify_event) + event->len;
    }
    if (folder_gone) attach();
    notify();
}

void FolderWatch::notify() {
    if (!settle_.pending()) settle_.start(change_ == Change::touch ? 2ms : 10ms, on_change_);
}

}  // namespace blackstart::io
