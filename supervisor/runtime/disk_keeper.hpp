#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "supervisor/base/files.hpp"
#include "supervisor/engine/status.hpp"
#include "supervisor/runtime/disk_room.hpp"

namespace blackstart {

bool blames_full_disk(const std::string& reason);

// Says when a disk is full, and keeps a reserve on one to give up then: FILE for blocks, and FILE.inodes/ for inodes.
// The file is emptied and not removed, which tells the next boot that it was given up.
class DiskKeeper {
public:
    static constexpr uint64_t reserved_inodes = 256;

    struct Options {
        Path reserve{};  // empty: none is kept
        uint64_t reserve_bytes = 0;
        std::vector<Path> folders{};  // only watched
        std::function<Room(const Path&)> measure = measure_room;
    };
    struct Circumstances {
        bool is_booting = false;      // then no reserve is made, and a full disk is not given time
        bool is_room_needed = false;  // a unit says that it has none
    };

    explicit DiskKeeper(Options options) : options_(std::move(options)) {}

    // Writes only to make the reserve or to give it up.
    void look(const Circumstances& circumstances, Instant now);

    // A DEGRADED row of `status`, for as long as there is something to say.
    const std::optional<UnitStatus>& row() const { return row_; }

private:
    enum class Reserve { absent, spent, held };

    Reserve reserve() const;
    void tend_reserve(const Circumstances& circumstances, Instant now);
    Result<> make_reserve() const;
    Result<> give_up_reserve() const;
    std::string problem_of(const Path& folder, const Room& room, bool has_reserve) const;
    Path inode_folder() const { return options_.reserve.native() + ".inodes"; }

    Options options_;
    bool was_full_ = false;
    Instant next_try_{};
    std::optional<UnitStatus> row_;
};

}  // namespace blackstart
