#pragma once

#include <functional>
#include <map>
#include <string>

#include "supervisor/io/folder_watch.hpp"
#include "supervisor/io/tool.hpp"
#include "units/addons/config.hpp"

namespace blackstart::addons {

// Applies each file of server/manifests at start and when it changes, and retries those that fail.
class Manifests {
public:
    Manifests(io::Loop& loop, const Config& config, std::function<void()> on_change);

    // Nothing is applied before the first call with `true`.
    void set_api_up(bool up);
    Strings problems() const;

private:
    struct File {
        std::string mark{};
        bool applied = false;
        std::string problem{};
        Instant due{};
        Duration delay{};
    };
    void scan();
    void apply_next();
    void conclude(const std::string& name, const std::string& mark, const std::string& problem);

    Path folder_;
    Strings disable_, command_;
    std::function<void()> on_change_;
    io::Tool kubectl_;
    io::FolderWatch watch_;
    io::Timer rescan_, retry_;
    bool api_up_ = false;
    std::map<std::string, File> files_;
    Strings unreadable_;
};

}  // namespace blackstart::addons
