#include "units/commands/cli/snapshot_command.hpp"

#include <CLI/CLI.hpp>

#include "units/commands/cli/command_line.hpp"
#include "units/commands/cli/commands.hpp"
#include "units/components/snapshots.hpp"
#include "units/facts/data_format.hpp"
#include "units/helpers/etcd_upkeep/room.hpp"
#include "units/helpers/etcd_upkeep/s3_copies.hpp"
#include "units/helpers/etcd_upkeep/timetable.hpp"
#include "units/settings/keys.hpp"
#include "units/settings/load.hpp"
#include "units/settings/snapshot_name.hpp"

namespace blackstart {
namespace {

struct SnapshotWords {
    std::string run_dir = Settings{}.run_dir, config{}, data_dir{}, folder{};
    std::string name{SnapshotConfig::on_demand_name}, output{};
    std::optional<bool> compress{};
    std::optional<uint16_t> retention{};
    bool json = false, verify = false;
    Strings doomed{};
    Strings s3_flags{};  // as the server takes them
};

Result<SnapshotConfig> config_from_settings(const SnapshotWords& words) {
    Strings flags = words.s3_flags;
    if (!words.config.empty()) flags.push_back("--config=" + words.config);
    if (!words.data_dir.empty()) flags.push_back("--data-dir=" + words.data_dir);
    const Settings settings = TRY(load_settings(NodeKind::server, flags, current_environment())).settings;
    const Facts facts = load_facts({settings.data_dir, settings.run_dir});
    const HostFacts host = observe_host(settings);
    return snapshot_config(Node(settings, facts, host));
}

// The running server's settings come first, as it may have had them as flags. A stopped one's are read from its files.
Result<SnapshotConfig> config_for(const SnapshotWords& words) {
    auto config = read_json_file<SnapshotConfig>(Paths{.run = words.run_dir}.generated(SnapshotConfig::file_name));
    const bool other_node = !words.data_dir.empty() && (!config || Path(config->data_dir) != words.data_dir);
    if (!config || other_node || !words.config.empty()) config = config_from_settings(words);
    if (!config) return config;
    TRY(refuse_later_data(config->data_dir));
    if (!words.folder.empty()) config->folder = std::filesystem::absolute(words.folder).lexically_normal();
    if (!words.s3_flags.empty()) {
        const SnapshotConfig given = TRY(config_from_settings(words));
        std::tie(config->uses_s3, config->s3, config->s3_secret, config->s3_retention, config->has_s3_retention) =
            std::tie(given.uses_s3, given.s3, given.s3_secret, given.s3_retention, given.has_s3_retention);
    }
    if (!config->has_s3_retention) config->s3_retention = words.retention.value_or(config->s3_retention);
    config->compress = words.compress.value_or(config->compress);
    config->retention = words.retention.value_or(config->retention);
    return config;
}

Result<> save_on_demand(const SnapshotConfig& config, const SnapshotWords& words) {
    if (!path_exists(config.paths().identity(Identity::etcd_client).key)) {
        return fail("{} holds no credentials for etcd; run this as root, on a server", config.data_dir);
    }
    const auto saved = upkeep::save_from_etcd(config, words.name, upkeep::Calendar(config.paths()).now());
    if (!saved && saved.error().code == EHOSTDOWN) return fail("{}; see `supervisorctl why`", saved.error().message);
    fmt::print("{}\n", printable(TRY(saved).native()));
    if (!config.uses_s3) return {};
    return with_context(
        "the snapshot is saved here, but is not in S3 yet",
        upkeep::S3Copies::open(config).and_then([&](const auto& copies) { return copies.upload(*saved); }));
}

Result<std::vector<upkeep::Snapshot>> list_s3(const SnapshotConfig& config) {
    if (!config.uses_s3) return {};
    return TRY(upkeep::S3Copies::open(config)).list();
}

bool is_in_s3(const upkeep::Snapshot& snapshot) {
    return snapshot.path.native().starts_with("s3://");
}

Result<> show_snapshots(const SnapshotConfig& config, const SnapshotWords& words) {
    const bool as_json = words.json || !words.output.empty();
    const auto print_row = [&](const auto&... cells) {
        if (!as_json) fmt::print("{}\n", printable(fmt::format("{:20}  {:>10}  {}", cells...)));
    };
    auto found = TRY(upkeep::list_snapshots(config.folder));
    Strings faults;
    const auto copies = list_s3(config);
    if (copies) found.insert(found.end(), copies->begin(), copies->end());
    if (!copies) faults.push_back("S3 cannot be listed: " + copies.error().message);
    print_row("CREATED", "SIZE", "PATH");
    Json listed = Json::array();
    for (const upkeep::Snapshot& snapshot : found) {
        const std::string created = format_rfc3339(snapshot.taken);
        const bool verifies = words.verify && !is_in_s3(snapshot);
        const auto verified = verifies ? verify_snapshot(snapshot.path) : Result<>();
        if (!verified) faults.push_back(verified.error().message);
        print_row(created, upkeep::format_size(snapshot.size), snapshot.path);
        listed.push_back({{"name", snapshot.path.filename()},
                          {"path", snapshot.path},
                          {"size", snapshot.size},
                          {"created", created}});
        if (verifies) listed.back()["sound"] = verified.has_value();
    }
    if (as_json) fmt::print("{}\n", to_text({{"snapshots", listed}}, 2));
    if (!faults.empty()) return fail("{}", join(faults, "; "));
    return {};
}

Result<> prune_on_demand(const SnapshotConfig& config, const SnapshotWords& words) {
    const WallTime now = upkeep::Calendar(config.paths()).now();
    const auto tell = [](const std::vector<Path>& removed) {
        for (const Path& path : removed) fmt::print("{}: removed\n", printable(path.native()));
    };
    tell(TRY(upkeep::prune_snapshots(config, words.name, now)));
    if (config.uses_s3) tell(TRY(TRY(upkeep::S3Copies::open(config)).prune(words.name, now)));
    return {};
}

// Removes none unless all are known. The file here goes first, or it would be uploaded again.
Result<> delete_snapshots(const SnapshotConfig& config, const SnapshotWords& words) {
    auto known = TRY(upkeep::list_snapshots(config.folder));
    const auto copies = list_s3(config);
    if (copies) known.insert(known.end(), copies->begin(), copies->end());
    const auto is_named = [&](const upkeep::Snapshot& snapshot, const std::string& name) {
        return snapshot.path.native() == name || snapshot.path.filename() == name ||
               snapshot.path == (Path(config.folder) / name).lexically_normal();
    };
    for (const std::string& name : words.doomed) {
        if (std::none_of(known.begin(), known.end(), [&](const auto& snapshot) { return is_named(snapshot, name); })) {
            TRY(copies);
            return fail("{} is not among the snapshots in {}; see `blackstart etcd-snapshot ls`", name, config.folder);
        }
    }
    for (const upkeep::Snapshot& snapshot : known) {
        const Path& path = snapshot.path;
        if (std::none_of(words.doomed.begin(), words.doomed.end(),
                         [&](const auto& name) { return is_named(snapshot, name); }))
            continue;
        if (is_in_s3(snapshot)) {
            const upkeep::S3Copies store = TRY(upkeep::S3Copies::open(config));
            if (!contains(words.doomed, path.native()) && !TRY(store.is_own(path.filename())))
                return fail("{} was not uploaded by this server; give that whole location to remove it", path);
            TRY(store.remove(path.filename()));
        }
        if (!is_in_s3(snapshot) && ::unlink(path.c_str()) != 0) return fail_errno("remove {}", path);
        fmt::print("{}: removed\n", printable(path.native()));
    }
    if (!copies) return fail("nothing was removed from S3: {}", copies.error().message);
    return {};
}

// Each is a setting of the server's, and as in k3s also has a name without "etcd-".
void add_s3_options(CLI::App& app, Strings& flags) {
    for (const std::string& name : setting::key_names()) {
        if (!name.starts_with("etcd-s3")) continue;
        const setting::Key& key = *setting::find_key(name);
        const std::string names = fmt::format("--{},--{}", name, name.substr(std::string_view("etcd-").size())),
                          help(key.words);
        const auto add = [&flags, name](const std::string& value) {
            flags.push_back(fmt::format("--{}={}", name, value));
        };
        if (key.type.shape != setting::Shape::boolean)
            app.add_option_function<std::string>(names, add, help)->group("S3");
        if (key.type.shape == setting::Shape::boolean)
            app.add_flag_function(
                   names, [add](int64_t count) { add(count > 0 ? "true" : "false"); }, help)
                ->group("S3");
    }
}

// As in k3s, any option may stand with any verb.
void add_snapshot_options(CLI::App& app, SnapshotWords& words) {
    app.add_option("--name", words.name, "Begins the names of the files to save or prune")
        ->capture_default_str()
        ->check([](const std::string& name) {
            const auto checked = to_snapshot_name(name);
            return checked ? "" : printable(checked.error().message);
        });
    app.add_option("--etcd-snapshot-dir,--snapshot-dir,--dir", words.folder, "The folder; else the server's");
    app.add_flag_function(
        "--etcd-snapshot-compress,--snapshot-compress", [&words](int64_t count) { words.compress = count > 0; },
        "Save with gzip; else as the server does");
    app.add_option("--etcd-snapshot-retention,--snapshot-retention", words.retention,
                   "How many prune keeps; 0 keeps all");
    app.add_option("--run-dir", words.run_dir, "The running server's run-dir")->envname("BLACKSTART_RUN_DIR");
    app.add_option("-c,--config", words.config, "A settings file to go by, in place of the running server's settings");
    app.add_option("-d,--data-dir", words.data_dir, "The data-dir of a server that is stopped");
}

}  // namespace

int etcd_snapshot_main(const Strings& arguments) {
    CLI::App app("Saves, lists and removes snapshots of etcd. Run it on a server.", "blackstart etcd-snapshot");
    SnapshotWords words;
    app.require_subcommand(1)->fallthrough();
    add_snapshot_options(app, words);
    add_s3_options(app, words.s3_flags);
    const CLI::App* save = app.add_subcommand("save", "Take a snapshot now, verify it, and print its path");
    CLI::App* list = app.add_subcommand("ls", "List the snapshots, oldest first")->alias("list")->alias("l");
    list->add_flag("--json", words.json, "Print JSON");
    list->add_option("-o,--output", words.output, "The same as --json")->check(CLI::IsMember({"json"}));
    list->add_flag("--verify", words.verify, "Read each one, and exit 1 if any is damaged");
    const CLI::App* prune = app.add_subcommand("prune", "Remove this node's oldest snapshots of one --name");
    app.add_subcommand("delete", "Remove these snapshots")->add_option("FILE", words.doomed)->required();
    return parse_and_run(app, arguments, [&]() -> Result<> {
        const SnapshotConfig config = TRY(config_for(words));
        if (save->parsed()) return save_on_demand(config, words);
        if (list->parsed()) return show_snapshots(config, words);
        return prune->parsed() ? prune_on_demand(config, words) : delete_snapshots(config, words);
    });
}

}  // namespace blackstart
