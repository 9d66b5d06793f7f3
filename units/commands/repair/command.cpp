#include "units/commands/repair/command.hpp"

#include <algorithm>
#include <map>

#include "supervisor/base/json.hpp"
#include "supervisor/base/log.hpp"
#include "supervisor/control/history.hpp"
#include "supervisor/engine/unit.hpp"
#include "supervisor/process/unit_log.hpp"
#include "units/clients/containerd/containerd_root.hpp"
#include "units/clients/containerd/interrupted.hpp"
#include "units/commands/repair/checkpoints.hpp"
#include "units/commands/repair/drop_ins.hpp"
#include "units/facts/paths.hpp"

namespace blackstart {
namespace {

// Our output is the unit's log, wherever that is.
constexpr const char* own_log = "/proc/self/fd/1";
constexpr size_t last_run_limit = 256 * kibibyte;

int mend_usage() {
    fmt::print(stderr, "blackstart mend is run by the supervisor, before it starts the kubelet or containerd\n");
    return 2;
}

}  // namespace

int mend_main(const Strings& arguments) {
    const std::map<std::string, Strings> options_of{
        {"kubelet", {"--run-dir", "--root", "--device-plugins", "--drop-ins"}},
        {"containerd", {"--run-dir", "--root", "--address", "--snapshotter"}}};
    if (arguments.empty() || !options_of.contains(arguments[0])) return mend_usage();
    const std::string& unit = arguments[0];
    const Strings& wanted = options_of.at(unit);
    std::map<std::string, std::string> given;
    for (size_t index = 1; index + 1 < arguments.size(); index += 2) given[arguments[index]] = arguments[index + 1];
    const auto is_missing = [&](const std::string& option) { return given[option].empty(); };
    if (arguments.size() != 1 + 2 * wanted.size() || std::any_of(wanted.begin(), wanted.end(), is_missing)) {
        return mend_usage();
    }

    control::send_events_to_supervisor(given["--run-dir"]);
    // With no memo this is the first start of a boot, and the log tells of files that may since have been mended.
    const Path memo = containerd::memo_path(given["--run-dir"], unit + ".log-size");
    const auto began = parse_integer<off_t>(read_file(memo).value_or(""));
    const std::string last_run = began ? read_log_end(own_log, *began, last_run_limit) : "";
    if (unit == "kubelet") {
        const Result<> linked = from_json_text<Strings>(given["--drop-ins"]).and_then([&](const Strings& sources) {
            return repair::link_drop_ins(kubelet_drop_ins(given["--run-dir"]), sources);
        });
        if (!linked) {
            fmt::print(stderr, "{}\n", printable(linked.error().message));
            return exit_refusal;
        }
    }
    if (unit == "containerd") {
        const Result<> forgot = containerd::forget_interrupted_exits(given["--root"]);
        if (!forgot) log::error("{}", forgot.error().message);
    }
    const Result<> mended =
        unit == "kubelet"
            ? repair::mend_checkpoints(given["--root"], given["--device-plugins"], last_run)
            : containerd::mend_containerd_root(
                  {given["--root"], given["--address"], given["--snapshotter"], given["--run-dir"]}, last_run);
    if (!mended) log::error("{}", mended.error().message);
    if (!write_file(memo, std::to_string(log_size(own_log)))) ::unlink(memo.c_str());
    return mended ? 0 : 1;
}

}  // namespace blackstart
