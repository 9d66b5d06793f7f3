#include "units/settings/last_good.hpp"

#include "units/facts/data_format.hpp"
#include "units/facts/stored.hpp"

namespace blackstart {

JSON_FIELDS(RegistryAccess, username, password, auth, identity_token, ca_file, cert_file, key_file,
            insecure_skip_verify)
JSON_FIELDS(Registries, mirrors, configs)

namespace setting {

JSON_FIELDS(Item, text, place)
JSON_FIELDS(Assignment, key, append, items)
JSON_FIELDS(Files, main, assignments)
JSON_FIELDS(LastGood, server, chosen_file, files, registries)

namespace {

constexpr std::string_view last_good_name = "last-good-settings.json";

Result<Json> read_record(const Path& data_dir) {
    return read_file(data_dir / last_good_name).and_then(decode_stored);
}

Result<> write_record(const Path& data_dir, std::string_view record) {
    TRY(refuse_later_data(data_dir));
    const Path file = data_dir / last_good_name;
    if (const auto present = read_record(data_dir); !present && present.error().code == ENOTSUP) {
        return fail("{}: {}", file, present.error().message);
    }
    return write_file(file, record, 0600);
}

}  // namespace

std::string encode_last_good(const LastGood& last_good) {
    return encode_stored(last_good);
}

Result<> store_last_good(std::string_view record, const Path& data_dir, const Path& data_dir_without_files) {
    TRY(write_record(data_dir, record));
    std::error_code error;
    if (std::filesystem::equivalent(data_dir, data_dir_without_files, error)) return {};
    return write_record(data_dir_without_files, encode_stored({{"data_dir", data_dir.native()}}));
}

Result<LastGood> load_last_good(const Path& data_dir_without_files) {
    Json record = TRY(read_record(data_dir_without_files));
    if (const std::string elsewhere = string_at(record, "/data_dir"); !elsewhere.empty()) {
        record = TRY(read_record(elsewhere));
    }
    if (!record.contains("files")) return fail("holds no settings");
    return from_json_value<LastGood>(record);
}

}  // namespace setting
}  // namespace blackstart
