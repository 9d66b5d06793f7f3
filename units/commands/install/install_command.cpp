#include <thread>

#include "supervisor/control/call.hpp"
#include "supervisor/control/client.hpp"
#include "supervisor/runtime/own_program.hpp"
#include "units/commands/install/commands.hpp"
#include "units/commands/install/console.hpp"
#include "units/commands/install/footprint.hpp"
#include "units/commands/install/join_line.hpp"
#include "units/commands/install/lines.hpp"
#include "units/commands/install/saved_settings.hpp"
#include "units/commands/install/service_files.hpp"
#include "units/commands/install/tools.hpp"
#include "units/commands/install/variables.hpp"
#include "units/components/host_facts.hpp"
#include "units/facts/facts.hpp"

namespace blackstart::install {
namespace {

constexpr std::string_view install_help = R"(Usage: blackstart install server|agent [--no-start] [FLAG...]

Saves the flags as settings, then enables and starts the systemd service. The flags are those of `blackstart server`
or `blackstart agent`; variables such as K3S_URL and K3S_TOKEN are saved too. Run it again to change a setting, or to
take up a new program. It changes only what differs.

  --no-start  Only save the settings and enable the service, as for an OS image. It needs no running systemd.
)";

struct Installation {
    SettingsToSave saved{};
    Settings before{};  // only the folders are filled in
    std::string variables_before{}, variables{};
};

Result<> refuse_to_strand(const Settings& before, const Settings& after) {
    const Paths old_paths{.data = before.data_dir}, new_paths{.data = after.data_dir};
    if (path_exists(fact_path<Enrolment>(old_paths)) && !path_exists(fact_path<Enrolment>(new_paths))) {
        return fail(
            "data-dir: this node's data is in {}, and in {} it would start as a new node; stop the service and "
            "move the data first",
            before.data_dir, after.data_dir);
    }
    if (const std::string name = etcd_member_name(new_paths); !name.empty() && !after.runs_etcd()) {
        return fail("this node is a member of etcd, and would stop running it; first run `blackstart node remove {}`",
                    name);
    }
    return {};
}

Result<Environment> service_variables(const SettingsToSave& saved, const Environment& of_caller,
                                      const Environment& present) {
    Environment wanted;
    const auto want = [&](const char* name, const std::string& value, const std::string& usual) {
        if (value != usual || present.contains(name)) wanted[name] = value;
    };
    want("ROLE", saved.settings.is_server() ? "server" : "agent", "server");
    want("BLACKSTART_CONFIG", saved.chosen_file, "");
    // These are for `systemctl reload` and the pods' service, which read no settings.
    want("BLACKSTART_RUN_DIR", saved.settings.run_dir, Settings{}.run_dir);
    for (const char* name : {"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"}) {
        if (of_caller.contains(name) && !of_caller.at(name).empty()) wanted[name] = of_caller.at(name);
    }
    for (const auto& [name, value] : wanted) {
        if (printable(value) != value) return fail("${}: holds a line break or a control character", name);
    }
    return wanted;
}

// Writes nothing.
Result<Installation> prepare_installation(NodeKind kind, const Strings& flags) {
    Installation plan;
    plan.variables_before = TRY(read_if_present(variables_file("/etc")));
    const Environment of_caller = current_environment(), of_service = parse_variables(plan.variables_before);
    plan.saved = TRY(settings_to_save(kind, flags, of_caller, of_service, "/etc"));
    const auto footprint = find_footprint({}, of_service, "/etc");
    plan.before = footprint ? footprint->settings : plan.saved.settings;
    TRY(refuse_to_strand(plan.before, plan.saved.settings));
    plan.variables = with_variables(plan.variables_before, TRY(service_variables(plan.saved, of_caller, of_service)));
    return plan;
}

// Returns whether a running service must start again to take them up.
Result<bool> write_installation(const Installation& plan) {
    const Settings &before = plan.before, &after = plan.saved.settings;
    bool restart = before.data_dir != after.data_dir || before.run_dir != after.run_dir ||
                   before.log_dir != after.log_dir || before.units_dir != after.units_dir;
    // The role is written first: with an agent's settings and a server's role, a reboot just then would join as a
    // server.
    if (plan.variables != plan.variables_before) {
        TRY(write_file(variables_file("/etc"), plan.variables, 0600));
        say("Wrote {}", variables_file("/etc"));
        restart = true;
    }
    if (!plan.saved.changed_keys.empty()) {
        TRY(write_file(plan.saved.file, plan.saved.text, 0600));
        say("Saved {} in {}", join(plan.saved.changed_keys, ", "), plan.saved.file);
    }
    const std::vector<Path> packaged{"/usr/local/lib/systemd/system", "/lib/systemd/system", "/usr/lib/systemd/system"};
    for (const auto& file : service_files(own_program_path().lexically_normal(), after.data_dir, "/etc", packaged)) {
        const FileChange change = TRY(put_in_place(file));
        if (change == FileChange::written) say("Wrote {}", file.path);
        if (change == FileChange::removed) say("Removed {}", file.path);
        if (change == FileChange::spared) say("Kept {} as you wrote it; remove it to get ours", file.path);
    }
    return restart;
}

Path program_of(pid_t pid) {
    return split(read_file(fmt::format("/proc/{}/cmdline", pid)).value_or("") + '\0' + '?', '\0').front();
}

// `update` and `reexec` restart only what has changed.
Result<> refresh_service(const Settings& settings, bool restart) {
    const auto running = control::call(settings.run_dir, {.verb = "status"});
    std::error_code unknown;
    if (restart || !running || !std::filesystem::equivalent(program_of(running->pid), "/proc/self/exe", unknown)) {
        TRY(systemctl({"restart", service_name}));
        say("Restarted {}; pods keep running", service_name);
        return {};
    }
    const bool current =
        std::filesystem::equivalent(fmt::format("/proc/{}/exe", running->pid), "/proc/self/exe", unknown);
    const std::string verb = current ? "update" : "reexec";
    if (control_main({"--run-dir", settings.run_dir, verb}) == 0) return {};
    return fail("the settings are saved, but `supervisorctl {}` failed", verb);
}

Result<> carry_out(const Installation& plan) {
    const bool active = systemctl({"is-active", service_name}).has_value();
    if (const auto other = control::call(plan.before.run_dir, {.verb = "status"}); other && !active) {
        return fail("a supervisor (pid {}) runs outside the service; end it with `supervisorctl shutdown`", other->pid);
    }
    const bool restart = TRY(write_installation(plan));
    TRY(systemctl({"daemon-reload"}));
    TRY(systemctl({"enable", service_name}));
    if (active) return refresh_service(plan.saved.settings, restart);
    TRY(systemctl({"start", service_name}));
    say("Started {}, which also starts at boot. `supervisorctl wait` follows its units.", service_name);
    return {};
}

// The node makes its key and takes its name at its first boot, so each copy of the image becomes a node of its own.
Result<> prepare_image(const Installation& plan) {
    TRY(write_installation(plan));
    TRY(systemctl({"--root=/", "enable", service_name}));
    if (systemd_runs()) TRY(systemctl({"daemon-reload"}));
    say("Enabled {}, which starts at the next boot.", service_name);
    const Settings& settings = plan.saved.settings;
    if (path_exists(Paths{.data = settings.data_dir}.identity(Identity::node).key)) {
        say("warning: {} holds a node's key, so this disk is no image to copy; `blackstart uninstall --purge` removes "
            "it",
            settings.data_dir);
    }
    if ((!settings.node_name.empty() && !settings.with_node_id) || !settings.node_ips.empty())
        say("warning: with node-name or node-ip, each copy of this disk would claim the same");
    return {};
}

// A shell's PATH is not the service's.
void warn_of_unseen_components(const Environment& of_service) {
    const auto holder = [](const std::string& folders) {
        for (const std::string& folder : split(folders, ':')) {
            if (path_exists(Path(folder) / "kubelet")) return folder;
        }
        return std::string();
    };
    const std::string usual = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
    const std::string seen = of_service.contains("PATH") ? of_service.at("PATH") : usual;
    const std::string folder = holder(current_environment()["PATH"]);
    if (folder.empty() || !holder(bundle_folder().string() + ":" + seen).empty()) return;
    say("warning: the service does not look for components in {0}; link them into /usr/local/bin, or put "
        "PATH={0}:{1} in {2}",
        folder, seen, variables_file("/etc"));
}

void print_join_lines(const Settings& settings) {
    const Paths paths{.data = settings.data_dir};
    const Instant deadline = monotonic_now() + 10s;
    while (!path_exists(fact_path<OwnAddresses>(paths)) && monotonic_now() < deadline)
        std::this_thread::sleep_for(50ms);
    const Strings own = load_fact<OwnAddresses>(paths).value_or(OwnAddresses{}).addresses;
    const std::string address = own.empty() ? "THIS-SERVER" : own.front();
    say("To join another machine, run one of these there as root:");
    for (const NodeKind role : {NodeKind::agent, NodeKind::server}) say("  {}", join_line(settings, address, role));
}

}  // namespace
}  // namespace blackstart::install

namespace blackstart {

int install_main(const Strings& given) {
    using namespace install;
    Strings arguments = given;
    const bool starts = std::erase(arguments, "--no-start") == 0;
    if (asks_for_help(arguments)) {
        fmt::print("{}", install_help);
        return 0;
    }
    if (arguments.empty() || (arguments.front() != "server" && arguments.front() != "agent")) {
        return complain("install", {"name the role first: `blackstart install server` or `blackstart install agent`"},
                        misused);
    }
    if (const auto allowed = require_root(); !allowed) return complain("install", allowed.error(), failed);
    const NodeKind kind = arguments.front() == "server" ? NodeKind::server : NodeKind::agent;
    const auto plan = prepare_installation(kind, {arguments.begin() + 1, arguments.end()});
    if (!plan) return complain("install", plan.error(), misused);
    if (starts && !systemd_runs()) {
        return complain(
            "install",
            fail("systemd does not run here; have this host's init run `blackstart {}`", arguments.front()).value(),
            failed);
    }
    for (const std::string& warning : plan->saved.warnings) say("warning: {}", warning);
    warn_of_unseen_components(parse_variables(plan->variables));
    if (const auto done = starts ? carry_out(*plan) : prepare_image(*plan); !done)
        return complain("install", done.error(), failed);
    if (starts && kind == NodeKind::server) print_join_lines(plan->saved.settings);
    return 0;
}

}  // namespace blackstart
