#include "units/commands/reset/whole_log.hpp"

#include <boost/crc.hpp>
#include <endian.h>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <algorithm>
#include <cstring>
#include <map>
#include <optional>

namespace blackstart {
namespace {

// The log is a row of records, each after its length and padded to a multiple of that length's size.
constexpr size_t length_size = 8, sector_size = 512;
constexpr size_t largest_segment = 512 * mebibyte;  // etcd begins a new one past 64 MB
enum RecordType : uint64_t { entry_record = 2, state_record = 3, checksum_record = 4, snapshot_record = 5 };

// Each of these messages has numbers, and at most one field of bytes.
struct Fields {
    std::map<uint32_t, uint64_t> numbers;
    std::string_view bytes;
};

std::optional<Fields> fields_of(std::string_view message) try {
    Fields fields;
    for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) {
        if (reader.wire_type() == protozero::pbf_wire_type::varint) {
            const uint32_t tag = reader.tag();
            fields.numbers[tag] = reader.get_uint64();
        } else if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
            const protozero::data_view view = reader.get_view();
            fields.bytes = {view.data(), view.size()};
        } else {
            return std::nullopt;
        }
    }
    return fields;
} catch (const protozero::exception&) {
    return std::nullopt;
}

// Each record's CRC-32C goes on from the last one's.
uint32_t checksum_after(uint32_t last, std::string_view bytes) {
    boost::crc_optimal<32, 0x1EDC6F41, ~0U, ~0U, true, true> sum(boost::detail::reflect_unsigned(~last));
    sum.process_bytes(bytes.data(), bytes.size());
    return sum.checksum();
}

// This is etcd's own test for a write that a power cut has interrupted: one of its sectors is still blank.
bool is_torn(std::string_view record, size_t offset) {
    for (size_t size = sector_size - offset % sector_size; !record.empty(); size = sector_size) {
        if (record.substr(0, size).find_first_not_of('\0') == std::string_view::npos) return true;
        record.remove_prefix(std::min(size, record.size()));
    }
    return false;
}

class LogReader {
public:
    // The result is where the whole records end. There is none where the segment is damaged.
    std::optional<size_t> read(std::string_view segment) {
        for (size_t offset = 0;;) {
            uint64_t frame = 0;
            if (segment.size() - offset >= length_size) std::memcpy(&frame, segment.data() + offset, length_size);
            const size_t length = le64toh(frame) & (~0ULL >> 8), start = offset + length_size;
            const size_t padded = (length + length_size - 1) / length_size * length_size;
            if (length == 0) return offset;
            if (padded > segment.size() - start) return std::nullopt;
            if (!take(segment.substr(start, length)))
                return is_torn(segment.substr(start, padded), start) ? std::optional(offset) : std::nullopt;
            offset = start + padded;
        }
    }

    bool has_uncommitted() const { return last_index_ > commit_; }

    std::string commit_record() const {
        std::string state, record;
        protozero::pbf_writer state_writer(state), record_writer(record);
        state_writer.add_uint64(1, std::max(term_, last_term_));
        state_writer.add_uint64(2, vote_);
        state_writer.add_uint64(3, last_index_);
        record_writer.add_uint64(1, state_record);
        record_writer.add_uint32(2, checksum_after(checksum_, state));
        record_writer.add_bytes(3, state);
        const uint64_t padding = -record.size() % length_size;
        const uint64_t frame = htole64(record.size() | (padding > 0 ? (0x80 | padding) << 56 : 0));
        return std::string(reinterpret_cast<const char*>(&frame), length_size) + record + std::string(padding, '\0');
    }

private:
    bool take(std::string_view bytes) {
        std::optional<Fields> record = fields_of(bytes);
        if (!record) return false;
        const uint64_t type = record->numbers[1], checksum = record->numbers[2];
        if (type != checksum_record && checksum != checksum_after(checksum_, record->bytes)) return false;
        checksum_ = static_cast<uint32_t>(checksum);
        auto numbers = fields_of(record->bytes).value_or(Fields{}).numbers;
        if (type == entry_record) {
            last_term_ = numbers[2];
            last_index_ = numbers[3];
        } else if (type == state_record) {
            term_ = numbers[1];
            vote_ = numbers[2];
            commit_ = numbers[3];
        } else if (type == snapshot_record && numbers[2] > last_term_) {
            last_index_ = 0;  // A later leader's snapshot has replaced these entries.
        }
        return true;
    }

    uint32_t checksum_ = 0;
    uint64_t term_ = 0, vote_ = 0, commit_ = 0, last_term_ = 0, last_index_ = 0;
};

}  // namespace

Result<bool> commit_whole_log(const Path& wal) {
    std::vector<Path> segments = TRY(list_folder(wal));
    std::erase_if(segments, [](const Path& file) { return file.extension() != ".wal"; });
    std::sort(segments.begin(), segments.end());
    // The newest may have no entry yet.
    if (segments.size() > 2) segments.erase(segments.begin(), segments.end() - 2);
    LogReader reader;
    std::string records;
    for (const Path& segment : segments) {
        records = TRY(read_file(segment, largest_segment));
        const std::optional<size_t> end = reader.read(records);
        if (!end) return false;
        records.resize(*end);
    }
    if (!reader.has_uncommitted()) return false;
    TRY(write_file(segments.back(), records += reader.commit_record(), 0600));
    return true;
}

}  // namespace blackstart
