#include "units/commands/reset/cluster_reset.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "certs/crypto.hpp"
#include "supervisor/process/records.hpp"
#include "units/clients/versions/etcd_past.hpp"
#include "units/commands/reset/compaction_mark.hpp"
#include "units/commands/reset/etcd_tools.hpp"
#include "units/commands/reset/scratch_etcd.hpp"
#include "units/commands/reset/whole_log.hpp"
#include "units/components/components.hpp"
#include "units/components/membership_config.hpp"
#include "units/components/snapshots.hpp"
#include "units/facts/alone.hpp"
#include "units/facts/program_version.hpp"
#include "units/helpers/etcd_upkeep/s3_copies.hpp"
#include "units/helpers/membership/core/address_finder.hpp"
#include "units/helpers/membership/core/rotation.hpp"
#include "units/helpers/membership/core/rules.hpp"
#include "units/helpers/membership/credentials/subjects.hpp"
#include "units/helpers/membership/etcd/reset_survey.hpp"
#include "units/helpers/membership/etcd/seat_keeper.hpp"
#include "units/helpers/membership/live/live_world.hpp"

namespace blackstart {
namespace {

using membership::ClusterSecrets;

constexpr std::string_view how_to_restore = "add --cluster-reset-restore-path with a snapshot";

// The new etcd's revision is its generation times this, which no cluster outruns: a generation is a second. So the
// API's versions only rise, and every client that holds an old one lists again.
constexpr int64_t revisions_a_generation = 1'000'000;

// An etcd outlives a supervisor that was killed.
Result<> check_etcd_stopped(const Paths& paths) {
    const Fd database(::open((paths.etcd_data() / "member/snap/db").c_str(), O_RDONLY | O_CLOEXEC));
    if (!database || ::flock(database.get(), LOCK_EX | LOCK_NB) == 0) return {};
    return fail("etcd still runs on {}; start blackstart and stop it again, which stops etcd too", paths.etcd_data());
}

// A cut between setting the old data aside and moving the new in leaves it at this place.
Path finished_data(const Paths& paths) {
    return paths.etcd_data() / "member-after-reset";
}

// The certificate in the data folder may have expired while this server was off, and a new machine has none.
Result<membership::ResetSurvey> survey_with(const ClusterSecrets& secrets, membership::LocalNode& local,
                                            membership::LiveWorld& world, io::Loop& loop) {
    const auto key = TRY(certs::PrivateKey::generate());
    const auto issuer = TRY(secrets.issuer(Authority::etcd));
    const WallTime end = local.signing_time() + std::chrono::seconds(local.config.certificate_seconds);
    const auto issued =
        TRY(issuer.issue(membership::subject_of(Identity::etcd_client, local.description()), key.public_key(), end));
    world.present_to_etcd({secrets.bundle_of(Authority::etcd), issued.pem(), key.pem()});
    std::optional<membership::ResetSurvey> found;
    membership::survey_before_reset(local, [&](const membership::ResetSurvey& survey) {
        found = survey;
        loop.stop();
    });
    while (!found) loop.run();
    return *found;
}

Result<> fetch_from_s3(const Node& node, const std::string& name, const Path& file) {
    if (node.settings.etcd_s3_bucket.empty()) {
        return fail("etcd-s3-config-secret cannot be read while the cluster is down; give the etcd-s3 keys as flags");
    }
    return with_context(name, TRY(upkeep::S3Copies::open(snapshot_config(node))).download(name, file));
}

using Surveyor = std::function<Result<membership::ResetSurvey>(const ClusterSecrets&)>;

class Reset {
public:
    Reset(membership::LocalNode& local, ScratchEtcd& scratch, Path offline_tool, Surveyor survey)
        : local_(local),
          paths_(local.paths),
          scratch_(scratch),
          offline_tool_(std::move(offline_tool)),
          survey_(std::move(survey)) {}

    Result<Strings> run(const Path& snapshot) {
        if (local_.secrets) TRY(check_others(*local_.secrets));  // to refuse before the long part, where it can
        TRY(scratch_.open());
        TRY(snapshot.empty() ? snapshot_own_data() : unpack_snapshot(snapshot, plain()));
        seat_ = membership::new_seat(local_, EtcdPhase::voter);
        TRY(restore());
        TRY(scratch_.with_etcd(restored(), {"--name=" + seat_.member_name}, [this] { return rewrite_registry(); }));
        return put_in_place();
    }

private:
    Path plain() const { return scratch_.folder() / "snapshot.db"; }
    Path copy() const { return scratch_.folder() / "copy"; }
    Path restored() const { return scratch_.folder() / "restored"; }

    Result<> check_others(const ClusterSecrets& secrets) const {
        const membership::ResetSurvey others = TRY(survey_(secrets));
        TRY(others.check_no_quorum());
        return own_revision_ ? others.check_nothing_later(*own_revision_) : Result<>();
    }

    // The database alone lacks the last writes, which are only in the log.
    Result<> snapshot_own_data() {
        const Path own =
            path_exists(paths_.etcd_data() / "member") ? paths_.etcd_data() / "member" : finished_data(paths_);
        if (!path_exists(own / "wal")) return fail("{} holds no data; {}", paths_.etcd_data(), how_to_restore);
        const auto& seat = local_.seat;
        if (seat && seat->phase != EtcdPhase::voter && seat->phase != EtcdPhase::leaving) {
            return fail("this server is no full member of etcd; reset on one that is, or {}", how_to_restore);
        }
        // The restored data would no longer show which version it had come from.
        if (const auto release =
                Release::parse(version_in(TRY(scratch_.run({scratch_.etcd_program(), "--version"}))))) {
            TRY(check_etcd_rules(*release, read_etcd_past(paths_)));
        }
        TRY(copy_member(own));
        const bool had_uncommitted = TRY(commit_whole_log(copy() / "member/wal"));
        own_revision_ = TRY(replay_copy());
        TRY(snapshot_stopped_database(copy() / "member/snap/db", plain()));
        // A leader that was cut off has entries that nobody took. They must not make its data seem the latest.
        if (had_uncommitted) {
            TRY(copy_member(own));
            own_revision_ = TRY(replay_copy());
        }
        std::error_code ignored;
        std::filesystem::remove_all(copy(), ignored);  // this frees room on the disk
        return {};
    }

    Result<> copy_member(const Path& member) {
        std::error_code error;
        std::filesystem::remove_all(copy(), error);
        TRY(make_folders(copy(), 0700));
        if (!error) std::filesystem::copy(member, copy() / "member", std::filesystem::copy_options::recursive, error);
        if (error) return fail("cannot copy {}: {}", member, error.message());
        return {};
    }

    // The result is the revision that it comes to.
    Result<int64_t> replay_copy() {
        int64_t revision = 0;
        const auto replayed = scratch_.with_etcd(copy(), {"--force-new-cluster"}, [&]() -> Result<> {
            revision = TRY(scratch_.revision());
            return {};
        });
        if (replayed) return revision;
        if (replayed.error().code == EINTR) return Failure(replayed.error());
        return fail("{}; if this server's data is damaged, {}", replayed.error().message, how_to_restore);
    }

    // Under a new token etcd has a new id, and refuses the old members.
    Result<> restore() {
        Strings command{offline_tool_,
                        "snapshot",
                        "restore",
                        plain(),
                        fmt::format("--data-dir={}", restored()),
                        "--name=" + seat_.member_name,
                        "--initial-cluster=" + seat_.initial_cluster,
                        "--initial-advertise-peer-urls=" + seat_.peer_url,
                        "--initial-cluster-token=" + seat_.cluster_token};
        const Json status = TRY(
            scratch_.run({offline_tool_, "snapshot", "status", "--write-out=json", plain()}).and_then(json_in_output));
        const int64_t revision =
            json_at(status, "/revision").is_number_integer() ? status["revision"].get<int64_t>() : 0;
        seat_.generation = next_generation(revision);
        first_revision_ = static_cast<int64_t>(seat_.generation) * revisions_a_generation;
        const std::string help = TRY(scratch_.run({offline_tool_, "snapshot", "restore", "--help"}));
        const bool can_bump = help.find("--bump-revision") != std::string::npos;
        if (can_bump) {
            command.insert(command.end(),
                           {fmt::format("--bump-revision={}", first_revision_ - revision), "--mark-compacted"});
        }
        TRY(scratch_.run(command));
        return can_bump ? Result<>() : bump_without_tool();
    }

    // The generation is the time, so that it outranks resets that this data knows nothing of. A clock that is behind
    // leaps instead.
    uint64_t next_generation(int64_t revision) const {
        const uint64_t known =
            std::max({local_.roster.value_or(Roster{}).version.generation,
                      local_.registry.value_or(Registry{}).head.version.generation,
                      static_cast<uint64_t>(revision / revisions_a_generation), least_reset_generation});
        const auto now = static_cast<uint64_t>(local_.world.calendar_time().time_since_epoch().count());
        return now > known ? now : known + 1000;
    }

    Result<> bump_without_tool() {
        int64_t compacted = 0;
        TRY(scratch_.with_etcd(restored(), {"--name=" + seat_.member_name}, [&]() -> Result<> {
            // A revision that is compacted already cannot be compacted again, and deleting makes two new ones.
            for (const Strings& words :
                 {Strings{"alarm", "disarm"}, {"put", "/blackstart/reset", "-"}, {"del", "/blackstart/reset"}}) {
                TRY(scratch_.etcdctl(words));
            }
            compacted = TRY(scratch_.revision());
            TRY(scratch_.etcdctl({"compaction", "--physical", std::to_string(compacted)}));
            return {};
        }));
        return move_compaction_mark(restored() / "member/snap/db", compacted, first_revision_);
    }

    Result<membership::Token> server_token() const {
        if (local_.secrets) return membership::Token{.secret = local_.secrets->server_secret};
        const auto given = local_.configured_token(local_.config.token, local_.config.token_file);
        if (given && *given) return **given;
        // A token file is often deleted once the node has joined.
        if (const auto stored = local_.configured_token("", paths_.server_token()); stored && *stored) return **stored;
        if (!given) return Failure(given.error());
        return fail("the cluster's keys are sealed by its server token; add --token-file or --token");
    }

    Result<ClusterSecrets> open_secrets(const std::string& sealed) const {
        const membership::Token token = TRY(server_token());
        // A snapshot is sealed by the token of its time. A server remembers those that it has had.
        Strings tokens = local_.secrets ? local_.secrets->former_server_secrets : Strings{};
        tokens.push_back(token.secret);
        Result<ClusterSecrets> secrets = fail("");
        for (auto secret = tokens.rbegin(); !secrets && secret != tokens.rend(); ++secret)
            secrets = ClusterSecrets::unseal(sealed, *secret, TRY(local_.world.keys_of(*secret)));
        // This server may have been off when the token was replaced.
        if (const auto given = local_.configured_token(local_.config.token, local_.config.token_file);
            !secrets && given && *given)
            secrets = ClusterSecrets::unseal(sealed, (*given)->secret, TRY(local_.world.keys_of((*given)->secret)));
        const std::string authority = secrets ? secrets->founding(Authority::server) : "";
        const bool foreign = local_.secrets
                                 ? local_.secrets->founding(Authority::server) != authority
                                 : secrets && local_.enrolment && local_.enrolment->server_authority != authority;
        if (foreign) {
            return fail(
                "the snapshot is of another cluster than this node's; to give this node to that cluster, "
                "move {} aside and add its server token",
                paths_.data);
        }
        Strings pinnable = secrets ? secrets->former_authorities : Strings{};
        if (secrets) pinnable.push_back(secrets->pem_of(Authority::server).certificate);
        if (std::none_of(pinnable.begin(), pinnable.end(), [&](const std::string& pem) { return token.accepts(pem); }))
            return fail("the token is not the server token of the snapshot's cluster");
        return secrets;
    }

    Result<> rewrite_registry() {
        if (TRY(scratch_.revision()) < first_revision_) return fail("this etcd would take the API's versions back");
        const auto stored = TRY(scratch_.get(membership::registry_prefix).and_then(membership::decode_registry));
        if (stored.head_bytes.empty()) return fail("this data holds no blackstart cluster");
        const auto sealed = TRY(scratch_.get(membership::secrets_key).and_then(membership::decode_sealed_secrets));
        const ClusterSecrets of_snapshot = TRY(open_secrets(sealed));
        // This server's own copy knows who has joined, who has been removed, and what has been replaced, since then.
        const bool knows_better =
            local_.enrolment && local_.registry && local_.registry->head.version > stored.registry.head.version;
        secrets_ =
            knows_better && local_.secrets ? membership::with_keys_of(*local_.secrets, of_snapshot) : of_snapshot;
        // Only now does a new machine know whom to ask, and have the keys for it.
        if (!local_.roster) local_.roster = stored.registry.roster();
        TRY(check_others(secrets_));
        TRY(local_.establish_key(membership::LocalNode::IfLost::replace));

        const Registry& latest = knows_better ? *local_.registry : stored.registry;
        seat_.generation = std::max(seat_.generation, latest.head.version.generation + 1);
        registry_ = TRY(membership::after_reset(latest, local_.description(), seat_.generation));
        registry_.head.trust = secrets_.trust;
        // What the snapshot says of a rewrite may be of another key's Secrets.
        if (secrets_.trust != of_snapshot.trust) TRY(scratch_.etcdctl({"del", "--prefix", "/blackstart/encryption/"}));
        TRY(apply(membership::secrets_write(TRY(secrets_.seal(TRY(local_.world.keys_of(secrets_.server_secret)))))));

        TRY(scratch_.etcdctl({"alarm", "disarm"}));  // the alarms are the old members', and would refuse every write
        for (const Json& write : membership::registry_writes(stored.registry, registry_)) TRY(apply(write));
        return {};
    }

    Result<std::string> apply(const Json& write) {
        const auto bytes_at = [&](const char* pointer) { return certs::from_base64(string_at(write, pointer)); };
        const bool puts = write.contains("request_put");
        const std::string key = TRY(bytes_at(puts ? "/request_put/key" : "/request_delete_range/key"));
        const std::string value = TRY(bytes_at("/request_put/value"));
        return scratch_.etcdctl(puts ? Strings{"put", key, value} : Strings{"del", key});
    }

    // Cut short anywhere, this leaves a node that founds nothing, and that the same command completes.
    Result<Strings> put_in_place() {
        TRY(sync_file_system(scratch_.folder()));
        const Path in_use = paths_.etcd_data() / "member";
        if (!path_exists(in_use) && path_exists(finished_data(paths_))) TRY(move_path(finished_data(paths_), in_use));
        std::error_code ignored;
        std::filesystem::remove_all(finished_data(paths_), ignored);
        TRY(move_path(restored() / "member", finished_data(paths_)));
        Strings said;
        if (path_exists(in_use)) {
            const Path aside = TRY(membership::set_etcd_data_aside(local_, "a cluster reset"));
            said.push_back(fmt::format("The data that etcd had is now in {}.", aside));
        }
        TRY(move_path(finished_data(paths_), in_use));
        TRY(erase_stored_state(paths_));
        TRY(store_fact(paths_, seat_));
        TRY(store_fact(paths_, registry_));
        TRY(store_fact(paths_, registry_.roster()));
        TRY(store_fact(paths_, secrets_));  // from these, a new machine enrols itself
        return what_comes_next(said);
    }

    Strings what_comes_next(Strings said) const {
        said.push_back(
            "This server is now the only member of etcd. Start blackstart as usual, without --cluster-reset.");
        Strings others;
        for (const auto& [name, node] : registry_.nodes) {
            if (node.etcd && !node.etcd_voter) others.push_back(name);
        }
        if (others.empty()) return said;
        said.push_back(
            fmt::format("Then, for each of {}: run `blackstart etcd rejoin` there or, if it is gone for good, "
                        "`blackstart node remove NAME` here.",
                        join(others, ", ")));
        return said;
    }

    membership::LocalNode& local_;
    const Paths& paths_;
    ScratchEtcd& scratch_;
    Path offline_tool_;
    Surveyor survey_;
    std::optional<int64_t> own_revision_;  // none for a restore
    int64_t first_revision_ = 0;
    EtcdSeat seat_;
    Registry registry_;
    ClusterSecrets secrets_;
};

// A bare name has been taken for one in the working directory, and else means what `etcd-snapshot ls` shows.
Path snapshot_named(const Node& node) {
    const Path& given = node.settings.cluster_reset_restore_path;
    const Path listed = snapshot_config(node).folder / given.filename();
    std::error_code unknown;
    const bool is_bare = given.has_filename() && given.parent_path() == std::filesystem::current_path(unknown);
    return is_bare && !path_exists(given) && path_exists(listed) ? listed : given;
}

}  // namespace

Result<Strings> reset_cluster(const Settings& settings) {
    Records records(settings.run_dir);
    TRY(with_context("stop this node first", records.lock()));
    const Paths paths{settings.data_dir, settings.run_dir};
    TRY(check_etcd_stopped(paths));

    const Facts facts = load_facts(paths);
    const HostFacts host = observe_host(settings);
    const Node node(settings, facts, host);
    io::Loop loop;
    membership::LiveWorld world(loop, paths);
    membership::LocalNode local(world, membership_config(node));
    if (!local.unusable().empty() || (local.enrolment && local.enrolment->removed)) return fail("{}", local.problem());

    // With no network yet, the node finds its address when it starts.
    local.own = membership::find_addresses(local).value_or(OwnAddresses{{"127.0.0.1"}});
    (void)local.establish_key();  // a lost one is replaced only once the data has proved sound
    const Surveyor survey = [&](const ClusterSecrets& secrets) -> Result<membership::ResetSurvey> {
        if (settings.cluster_reset_force) return membership::ResetSurvey{};
        return survey_with(secrets, local, world, loop);
    };

    const Surroundings surroundings{.program_folders = {bundle_folder()}};
    const Path offline_tool = TRY(offline_etcd_tool(surroundings, settings.etcd_path));
    const Path etcdctl = TRY(online_etcd_tool(surroundings, settings.etcd_path));
    // The scratch folder lies within etcd's folder, which may be a disk of its own.
    TRY(make_folders(paths.etcd_data(), 0700));
    ScratchEtcd scratch(loop, surroundings, etcd_unit(node), etcdctl, paths.etcd_data() / "resetting");
    const Path named = snapshot_named(node);
    const bool is_in_s3 = settings.etcd_s3 && !named.empty() && !path_exists(named);
    const Path download = paths.etcd_data() / ("from-s3-" + named.filename().native());
    const Result<> fetched = is_in_s3 ? fetch_from_s3(node, named.filename(), download) : Result<>();
    Result<Strings> said = fetched ? Reset(local, scratch, offline_tool, survey).run(is_in_s3 ? download : named)
                                   : Failure(fetched.error());
    if (is_in_s3) ::unlink(download.c_str());
    return said;
}

}  // namespace blackstart
