#include "units/helpers/images/helper.hpp"

#include "supervisor/io/folder_watch.hpp"
#include "units/helpers/images/containerd_store.hpp"
#include "units/helpers/images/importer.hpp"
#include "units/helpers/images/mender.hpp"
#include "units/helpers/kit/worker.hpp"

namespace blackstart {
namespace {

constexpr Duration import_pass_interval = 2s;

class ImageKeeper {
public:
    ImageKeeper(kit::Helper& helper, const ImagesConfig& config)
        : store_(config),
          mender_(config, store_, images::free_share_of_disk),
          importer_(config, store_,
                    [this](const std::string& problem) {
                        routine_.report(sum_up({mender_.problem(), problem}), {{"image-damage", mender_.warning()}});
                    }),
          routine_(helper.routines, worker_, [this] { return pass(); }),
          watch_(helper.loop, config.archives, [this] { routine_.wake(); }),
          worker_(helper.loop) {
        if (importer_.was_interrupted()) mender_.suspect_idle_layers();
    }

private:
    Duration pass() {
        if (mender_.pass(monotonic_now())) importer_.recheck();
        importer_.pass(monotonic_now());
        return import_pass_interval;
    }

    images::ContainerdStore store_;
    images::Mender mender_;
    images::Importer importer_;
    kit::BlockingRoutine routine_;
    io::FolderWatch watch_;
    kit::Worker worker_;
};

}  // namespace

Result<> run_images(kit::Helper& helper) {
    const auto config = TRY(helper.config<ImagesConfig>());
    // The folder is made only so that operators find it, so a full or read-only disk does not stop the helper.
    (void)make_folders(config.archives);
    ImageKeeper keeper(helper, config);
    return helper.run();
}

}  // namespace blackstart
