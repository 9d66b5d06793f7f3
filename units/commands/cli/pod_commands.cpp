#include <unistd.h>

#include "units/commands/cli/command_line.hpp"
#include "units/commands/cli/commands.hpp"
#include "units/commands/tools/pod_logs.hpp"
#include "units/commands/tools/pod_table.hpp"
#include "units/facts/tools.hpp"

namespace blackstart {

int pods_main(const Strings& arguments) {
    CLI::App app("Lists this node's pods, as its container runtime has them. It needs no server.", "blackstart pods");
    std::string run_dir = Settings{}.run_dir;
    bool as_json = false;
    app.add_flag("--json", as_json, "Print JSON");
    app.add_option("--run-dir", run_dir, "The running node's run-dir")->envname("BLACKSTART_RUN_DIR");
    return parse_and_run(app, arguments, [&]() -> Result<> {
        const ToolsConfig config = TRY(load_tools_config(run_dir));
        if (config.runtime_socket.empty()) return fail("this server has disable-agent, so it runs no pods");
        const cri::Pods running = TRY(with_context(
            "the container runtime", cri::list_pods(config.runtime_socket, [](const std::string&) { return true; })));
        const auto troubles = read_json_file<health::ListedTroubles>(Paths{.run = run_dir}.pod_troubles());
        const Json rows = tools::pod_rows(running, troubles.value_or(health::ListedTroubles{}));
        fmt::print("{}", as_json ? to_text({{"pods", rows}}, 2) + "\n" : tools::pod_table(rows));
        return {};
    });
}

int logs_main(const Strings& arguments) {
    CLI::App app("Prints the log of a pod of this node. It needs no server.", "blackstart logs");
    tools::LogChoice choice;
    std::string root = "/var/log/pods";
    bool follow = false, previous = false;
    app.add_option("POD", choice.pod)->required();
    app.add_option("-n,--namespace", choice.space, "Needed only where several have a pod of that name");
    app.add_option("-c,--container", choice.container, "Needed only where the pod has several");
    auto* following = app.add_flag("-f,--follow", follow, "Keep printing what is added");
    app.add_flag("-p,--previous", previous, "Print the log of the run before the latest")->excludes(following);
    app.add_option("--pod-logs-dir", root, "The kubelet's podLogsDir")->capture_default_str();
    return parse_and_run(app, arguments, [&]() -> Result<> {
        const Path folder = TRY(tools::find_container_logs(root, choice));
        return tools::print_log(folder, TRY(tools::log_of_run(folder, previous ? 1 : 0)), follow,
                                [](std::string_view text) { return write_all(STDOUT_FILENO, text).has_value(); });
    });
}

}  // namespace blackstart
