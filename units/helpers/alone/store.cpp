#include "units/helpers/alone/store.hpp"

#include <unistd.h>

#include "certs/crypto.hpp"
#include "supervisor/base/text.hpp"
#include "units/facts/alone.hpp"
#include "units/helpers/alone/stored_pods.hpp"

namespace blackstart::alone {
namespace {

const char* file_name(Part part) {
    return part == Part::pods ? "pods.json" : "services.json";
}

// It goes object by object, so that no copy of the whole is made.
std::string sum_of(const Owner& owner, const Objects& objects) {
    std::string sum = certs::sha256(to_text(owner));
    for (const auto& [key, text] : objects)
        sum = certs::sha256(sum.append(certs::sha256(key)).append(certs::sha256(text)));
    return to_hex(sum);
}

int64_t seconds_now() {
    return wall_now().time_since_epoch() / 1s;
}

Result<StoredPart> read_part(const Path& file) {
    return with_context(file.native(), decode_part(TRY(read_file(file, largest_part))));
}

Result<> write_part(const Path& file, const std::string& text) {
    if (text.size() > largest_part) return fail("they come to more than {} MiB", largest_part / mebibyte);
    TRY(make_folders(file.parent_path(), 0700));
    return write_file(file, text, 0600);
}

}  // namespace

std::optional<Owner> owner_in(const Facts& facts) {
    if (!facts.enrolment || facts.enrolment->removed || !facts.roster) return std::nullopt;
    const Version& version = facts.roster->version;
    return Owner{to_hex(certs::sha256(facts.enrolment->server_authority)), facts.enrolment->name,
                 version.follows_reset() ? version.generation : 0};
}

std::string encode_part(const StoredPart& part) {
    Json fields = part;
    fields["sum"] = sum_of(part.owner, part.objects);
    return encode_stored(std::move(fields));
}

Result<StoredPart> decode_part(std::string_view text) {
    const Json fields = TRY(decode_stored(text));
    auto part = TRY(from_json_value<StoredPart>(fields));
    part.changed = std::clamp<int64_t>(part.changed, 0, INT64_C(1) << 37);
    if (string_at(fields, "/sum") != sum_of(part.owner, part.objects)) return fail("its checksum does not match");
    return part;
}

Result<> Store::open(const Owner& owner) {
    for (const Part part : {Part::pods, Part::services}) {
        for (const Path& folder : {paths_.stored_state(), paths_.spare_stored_state()}) {
            const Path file = folder / file_name(part);
            const auto stored = read_part(file);
            if (!stored) continue;
            if (stored->owner != owner) {
                const Result<> erased = close_and_erase();
                owner_ = owner;
                return erased;
            }
            if (folder == paths_.stored_state()) written_[part] = {sum_of(owner, stored->objects), file_stamp(file)};
        }
    }
    owner_ = owner;
    return {};
}

Result<> Store::close_and_erase() {
    owner_.reset();
    written_.clear();
    return erase_stored_state(paths_);
}

Result<StoredPart> Store::load(Part part) const {
    if (!owner_) return fail("it does not know its cluster");
    const Path spare = paths_.spare_stored_state() / file_name(part);
    auto stored = read_part(path_exists(spare) ? spare : paths_.stored_state() / file_name(part));
    if (!stored && stored.error().code == ENOENT) return Failure({"nothing is stored", ENOENT});
    if (stored && stored->owner != owner_) return fail("what is stored is another node's, or from before a restore");
    return stored;
}

Result<> Store::save(Part part, const Objects& objects) {
    if (!owner_) return {};
    const Written& written = written_[part];
    if (written.sum != sum_of(*owner_, objects) || written.stamp != file_stamp(paths_.stored_state() / file_name(part)))
        return write(part, {*owner_, seconds_now(), objects});
    ::unlink((paths_.spare_stored_state() / file_name(part)).c_str());
    return {};
}

Result<> Store::note_finish(const std::string& uid, const std::string& status) {
    StoredPart stored = TRY(load(Part::pods));
    if (!stored.objects.emplace(finished_prefix + uid, status).second) return {};
    ++finishes_;
    return write(Part::pods, stored);
}

Result<> Store::write(Part part, const StoredPart& stored) {
    const Path file = paths_.stored_state() / file_name(part), spare = paths_.spare_stored_state() / file_name(part);
    const std::string text = encode_part(stored);
    Result<> saved = write_part(file, text);
    if (!saved && ::unlink(file.c_str()) == 0) {
        (void)sync_folder(file.parent_path());
        saved = write_part(file, text);  // The old one may have left just enough room.
    }
    written_[part] = saved ? Written{sum_of(stored.owner, stored.objects), file_stamp(file)} : Written{};
    if (saved) ::unlink(spare.c_str());
    // A spare that cannot be replaced must still hide the file, which a read-only disk may have kept.
    if (!saved && !write_part(spare, text)) (void)write_part(spare, "");
    return saved;
}

void Store::note_contact(bool in_contact) {
    if (!owner_ || in_contact_.value_or(false) == in_contact) return;
    in_contact_ = in_contact;
    (void)write_part(contact_file(), std::to_string(seconds_now()));
}

bool Store::confirmed_in_this_boot() const {
    return path_exists(contact_file());
}

int64_t Store::state_time(const StoredPart& pods, const StoredPart& services) const {
    // The watches may not have noticed yet that the API has gone.
    if (in_contact_.value_or(false)) return seconds_now();
    const auto contact = parse_integer<int64_t>(read_file(contact_file()).value_or(""));
    return std::max({contact.value_or(0), pods.changed, services.changed});
}

}  // namespace blackstart::alone
