#include "units/helpers/etcd_upkeep/s3_copies.hpp"

#include "certs/crypto.hpp"
#include "units/facts/facts.hpp"
#include "units/helpers/etcd_upkeep/api_caller.hpp"

namespace blackstart::upkeep {
namespace {

constexpr uint16_t most_kept_for_upload = 50;

Result<Json> read_config_secret(const SnapshotConfig& config) {
    Result<Json> secret = fail("no server has an apiserver");
    for (const NodeRecord& server : TRY(load_fact<Roster>(config.paths())).servers) {
        if (!server.apiserver) continue;
        secret = call_apiserver(config.paths(), server,
                                {.target = "/api/v1/namespaces/kube-system/secrets/" + config.s3_secret});
        if (secret || secret.error().code != EHOSTDOWN) break;
    }
    return secret;
}

Result<> take_config_secret(SnapshotConfig& config) {
    std::map<std::string, std::string> given;
    for (const auto& [key, value] : string_map_at(TRY(read_config_secret(config)), "/data")) {
        given[key] = trim(TRY(certs::from_base64(value)));
    }
    s3::Config& s3 = config.s3;
    for (const auto& [key, field] :
         {std::pair{"endpoint", &s3.endpoint}, std::pair{"region", &s3.region}, std::pair{"bucket", &s3.bucket},
          std::pair{"folder", &s3.folder}, std::pair{"bucket-lookup-type", &s3.lookup_type},
          std::pair{"access-key", &s3.access_key}, std::pair{"secret-key", &s3.secret_key},
          std::pair{"session-token", &s3.session_token}, std::pair{"proxy", &s3.proxy}}) {
        const std::string& value = given[fmt::format("etcd-s3-{}", key)];
        if (printable(value) != value) return fail("etcd-s3-{} holds a line break or a control character", key);
        if (!value.empty()) *field = value;
    }
    if (const std::string& pem = given["etcd-s3-endpoint-ca"]; !pem.empty())
        s3.authority = pem.starts_with("-----") ? certs::to_base64(pem) : pem;
    s3.insecure = s3.insecure || given["etcd-s3-insecure"] == "true";
    s3.skip_verify = s3.skip_verify || given["etcd-s3-skip-ssl-verify"] == "true";
    if (const auto timeout = parse_duration(given["etcd-s3-timeout"])) s3.timeout_seconds = *timeout / 1s;
    // A retention that cannot be read must not delete anything.
    if (!given["etcd-s3-retention"].empty())
        config.s3_retention = parse_integer<uint16_t>(given["etcd-s3-retention"]).value_or(0);
    if (s3.bucket.empty()) return fail("it has no etcd-s3-bucket");
    return {};
}

}  // namespace

uint16_t retention_until_uploaded(const SnapshotConfig& config) {
    if (!config.uses_s3 || config.retention == 0) return config.retention;
    return std::max(config.retention, most_kept_for_upload);
}

Result<S3Copies> S3Copies::open(SnapshotConfig config) {
    if (config.s3.bucket.empty() && config.s3_secret.empty()) return fail("S3 needs etcd-s3-bucket");
    if (config.s3.bucket.empty())
        TRY(with_context("the Secret kube-system/" + config.s3_secret, take_config_secret(config)));
    TRY(make_folders(config.run_folder(), 0700));
    return S3Copies(std::move(config));
}

Result<std::vector<Snapshot>> S3Copies::list() const {
    std::vector<Snapshot> found;
    for (const s3::Object& object : TRY(bucket_.list())) {
        const auto named = read_snapshot_name(object.name);
        if (named) found.push_back({bucket_.location(object.name), named->series, named->taken, object.size});
    }
    std::stable_sort(found.begin(), found.end(), [](const auto& a, const auto& b) { return a.taken < b.taken; });
    return found;
}

// Sites that were set up alike have the same names, and take their snapshots in the same second.
Result<bool> S3Copies::is_there(const Snapshot& local, const std::vector<Snapshot>& copies,
                                const std::string& key) const {
    const Path name = local.path.filename();
    const auto copy =
        std::find_if(copies.begin(), copies.end(), [&](const Snapshot& one) { return one.path.filename() == name; });
    if (copy == copies.end()) return false;
    const std::string owner = TRY(bucket_.owner_of(name));
    // One with no owner was put there by hand.
    if (owner == key || (owner.empty() && copy->size == local.size)) return copy->size == local.size;
    return fail("{} is another cluster's; give each cluster its own etcd-s3-folder", copy->path);
}

Result<> S3Copies::upload(const Path& snapshot) const {
    const std::string key = TRY(own_node_key(config_));
    std::error_code missing;
    const Snapshot local{.path = snapshot, .size = static_cast<int64_t>(std::filesystem::file_size(snapshot, missing))};
    return TRY(is_there(local, TRY(list()), key)) ? Result<>() : bucket_.upload(snapshot, key);
}

Result<std::vector<Path>> S3Copies::upload_missing(WallTime now) const {
    const std::string key = TRY(own_node_key(config_));
    const std::vector<Snapshot> copies = TRY(list());
    std::vector<Snapshot> own = TRY(list_snapshots(config_.folder));
    std::erase_if(own, [&](const Snapshot& one) { return !one.series.ends_with("-" + config_.node_name); });
    put_newest_first(own, now);
    std::vector<Path> uploaded;
    size_t scheduled = 0;
    for (const Snapshot& snapshot : own) {
        const bool is_scheduled = snapshot.series == config_.series(config_.scheduled_name);
        if (is_scheduled && config_.s3_retention != 0 && scheduled >= config_.s3_retention) continue;
        const Result<bool> has_copy = is_there(snapshot, copies, key);
        // A damaged one must not push a sound one out, and servers may share a folder.
        if (has_copy != true && (!snapshot_holds(snapshot.path, key) || !verify_snapshot(snapshot.path))) continue;
        if (is_scheduled) ++scheduled;
        if (TRY(has_copy)) continue;
        TRY(bucket_.upload(snapshot.path, key));
        uploaded.push_back(snapshot.path);
    }
    return uploaded;
}

Result<std::vector<Path>> S3Copies::prune(const std::string& name, WallTime now) const {
    std::vector<Snapshot> series = TRY(list());
    std::erase_if(series, [&](const Snapshot& one) { return one.series != config_.series(name); });
    std::vector<Path> removed;
    if (config_.s3_retention == 0 || series.size() <= config_.s3_retention) return removed;
    put_newest_first(series, now);
    size_t kept = 0;
    for (const Snapshot& snapshot : series) {
        if (!TRY(is_own(snapshot.path.filename())) || kept++ < config_.s3_retention) continue;
        TRY(bucket_.remove(snapshot.path.filename()));
        removed.push_back(snapshot.path);
    }
    return removed;
}

}  // namespace blackstart::upkeep
