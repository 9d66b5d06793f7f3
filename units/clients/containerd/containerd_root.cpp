#include "units/clients/containerd/containerd_root.hpp"

#include <unistd.h>

#include <algorithm>

#include "supervisor/base/log.hpp"
#include "supervisor/process/fatal_line.hpp"
#include "units/clients/bolt/bolt.hpp"
#include "units/clients/containerd/inventory.hpp"
#include "units/clients/containerd/set_aside.hpp"

namespace blackstart::containerd {
namespace {

constexpr const char* condemned_memo = "containerd.condemned";
constexpr const char* crashed_memo = "containerd.crashed";

std::string take_memo(const Instance& instance, std::string_view name) {
    const Path path = memo_path(instance.run_dir, name);
    std::string text = read_file(path).value_or("");
    ::unlink(path.c_str());
    return text;
}

// Sound pages can hold garbage, which only containerd can tell.
std::string death_by_damage(std::string_view output) {
    std::string words = fatal_line(output);
    const auto says = [&](std::string_view part) { return words.find(part) != std::string::npos; };
    if (says("no space left") || says("out of memory") || says("cannot allocate")) return "";
    if (words.starts_with("panic: ") || words.starts_with("fatal error: fault")) {
        // The first stack is that of the goroutine which failed.
        const size_t start = output.find("\ngoroutine ", output.rfind(words.substr(0, words.find(':') + 2)));
        const std::string_view stack = output.substr(std::min(start, output.size()));
        return stack.substr(0, stack.find("\n\n")).find("go.etcd.io/bbolt") == std::string_view::npos ? "" : words;
    }
    const bool bad_record = says("failed to reserve") || says("nmarshal") || says("proto:");
    return says("failed to recover state") && bad_record ? words : "";
}

// The result is empty where nothing is proven. One death could be a bug of containerd's own, so it takes two in a row.
std::string proof_of_damage(const Instance& instance, std::string_view last_run) {
    std::string condemned = take_memo(instance, condemned_memo);
    const bool died_before = !take_memo(instance, crashed_memo).empty();
    if (const auto unfinished = unfinished_set_aside(instance)) return unfinished->reason;
    const auto inventory = read_inventory(instance);
    if (!inventory && inventory.error().code == bolt::torn_code) return inventory.error().message;
    if (!inventory) log::warning("cannot check {}", inventory.error().message);

    const std::string death = death_by_damage(last_run);
    if (death.empty()) return condemned;
    (void)write_file(memo_path(instance.run_dir, crashed_memo), death);
    return died_before ? "it died of its database twice: " + death : condemned;
}

}  // namespace

Result<> mend_containerd_root(const Instance& instance, std::string_view last_run) {
    const std::string damage = printable(proof_of_damage(instance, last_run));
    if (damage.empty()) return {};
    TRY(with_context(damage + "; containerd's root cannot be set aside", set_root_aside(instance, damage)));
    for (const char* memo : {crashed_memo, condemned_memo}) take_memo(instance, memo);
    log::repair("{}; containerd's root is set aside in {}, and images are imported afresh", damage,
                set_aside_folder(instance));
    return {};
}

Result<> condemn_containerd_root(const Instance& instance, const std::string& reason) {
    return write_file(memo_path(instance.run_dir, condemned_memo), reason);
}

}  // namespace blackstart::containerd
