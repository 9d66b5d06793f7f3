#include "units/clients/bolt/bolt.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <optional>
#include <set>

#include "supervisor/base/fd.hpp"

namespace blackstart::bolt {
namespace {

// bbolt's own structures, in the byte order of the machine that wrote them.
struct BoltPage {
    uint64_t id;
    uint16_t kind, count;
    uint32_t overflow;
};
struct BoltBucket {
    uint64_t root, sequence;
};
struct BoltMeta {
    uint32_t magic, version, page_size, flags;
    BoltBucket top;
    uint64_t free_list, page_count, transaction, checksum;
};
struct BoltBranch {
    uint32_t offset, key_size;
    uint64_t child;
};
struct BoltLeaf {
    uint32_t flags, offset, key_size, value_size;
};

constexpr uint32_t bolt_magic = 0xed0cdaed, bolt_version = 2, bucket_flag = 1;
constexpr uint16_t branch_page = 0x01, leaf_page = 0x02, free_list_page = 0x10;
constexpr int deepest_page = 200;

template <class... Args>
Failure torn(fmt::format_string<Args...> format, Args&&... args) {
    return Failure(Error{fmt::format(format, std::forward<Args>(args)...), torn_code});
}

Result<std::string_view> slice(std::string_view bytes, uint64_t offset, uint64_t size) {
    if (offset > bytes.size() || size > bytes.size() - offset) return torn("an entry lies outside its page");
    return bytes.substr(offset, size);
}

template <class T>
Result<T> struct_at(std::string_view bytes, uint64_t offset) {
    const std::string_view part = TRY(slice(bytes, offset, sizeof(T)));
    T value{};
    std::memcpy(&value, part.data(), sizeof value);
    return value;
}

// The result is shorter where the file ends sooner.
Result<std::string> bytes_at(const Fd& file, uint64_t offset, size_t size) {
    std::string bytes(size, '\0');
    const ssize_t count = ::pread(file.get(), bytes.data(), size, static_cast<off_t>(offset));
    if (count < 0) return fail_errno("read");
    bytes.resize(count);
    return bytes;
}

std::optional<BoltMeta> sound_meta(std::string_view bytes) {
    const auto meta = struct_at<BoltMeta>(bytes, 0);
    if (!meta || meta->magic != bolt_magic) return std::nullopt;
    uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
    for (const unsigned char byte : bytes.substr(0, offsetof(BoltMeta, checksum))) hash = (hash ^ byte) * 0x100000001b3;
    return hash == meta->checksum ? std::optional(*meta) : std::nullopt;
}

// Pages 0 and 1 take turns, and either may be torn.
Result<BoltMeta> newest_meta(const Fd& file) {
    std::optional<BoltMeta> newest = sound_meta(TRY(bytes_at(file, sizeof(BoltPage), sizeof(BoltMeta))));
    const uint64_t page_size = newest ? newest->page_size : ::sysconf(_SC_PAGESIZE);
    const auto second = sound_meta(TRY(bytes_at(file, page_size + sizeof(BoltPage), sizeof(BoltMeta))));
    if (second && (!newest || second->transaction > newest->transaction)) newest = second;
    if (!newest) return torn("it has no sound header");
    if (newest->version != bolt_version || newest->page_size < kibibyte) return fail("its format is unknown");
    return *newest;
}

class BoltWalk {
public:
    // With a name in `only`, it enters no other outermost bucket.
    BoltWalk(const Fd& file, const BoltMeta& meta, uint64_t file_size, std::string_view only, size_t longest_value)
        : file_(file),
          meta_(meta),
          pages_in_file_(file_size / meta.page_size),
          only_(only),
          longest_value_(longest_value) {}

    Result<Json> run() {
        TRY(read_tree(TRY(claim_page(meta_.top.root)), top_, 0));
        if (!only_.empty()) return std::move(top_[std::string(only_)]);
        if (meta_.free_list != UINT64_MAX) TRY(check_free_list(TRY(claim_page(meta_.free_list))));
        return std::move(top_);
    }

private:
    // No page has two uses, which also ends a cycle.
    Result<> claim(uint64_t id) {
        if (id < 2 || id >= meta_.page_count) return torn("it refers to page {}, which it never had", id);
        if (!claimed_.insert(id).second) return torn("page {} is used twice", id);
        return {};
    }

    Result<std::string> claim_page(uint64_t id) {
        TRY(claim(id));
        if (id >= pages_in_file_) return torn("it is cut short");
        std::string bytes = TRY(bytes_at(file_, id * meta_.page_size, meta_.page_size));
        const auto page = TRY(struct_at<BoltPage>(bytes, 0));
        if (page.id != id) return torn("page {} holds something else", id);
        if (page.overflow == 0) return bytes;
        if (id + page.overflow >= pages_in_file_) return torn("it is cut short");
        for (uint64_t more = 1; more <= page.overflow; ++more) TRY(claim(id + more));
        return bytes_at(file_, id * meta_.page_size, (page.overflow + size_t{1}) * meta_.page_size);
    }

    Result<> read_tree(std::string_view bytes, Json& bucket, int depth) {
        const auto page = TRY(struct_at<BoltPage>(bytes, 0));
        if (depth > deepest_page) return fail("it nests too deeply");
        if (page.kind != branch_page && page.kind != leaf_page) return torn("page {} is of the wrong kind", page.id);
        static_assert(sizeof(BoltBranch) == sizeof(BoltLeaf));
        for (size_t index = 0; index < page.count; ++index) {
            const size_t at = sizeof(BoltPage) + index * sizeof(BoltLeaf);
            if (page.kind == leaf_page) {
                TRY(read_entry(bytes, at, bucket, depth));
                continue;
            }
            const auto branch = TRY(struct_at<BoltBranch>(bytes, at));
            TRY(slice(bytes, at + uint64_t{branch.offset}, branch.key_size));
            TRY(read_tree(TRY(claim_page(branch.child)), bucket, depth + 1));
        }
        return {};
    }

    Result<> read_entry(std::string_view bytes, uint64_t at, Json& bucket, int depth) {
        const auto leaf = TRY(struct_at<BoltLeaf>(bytes, at));
        const std::string key(TRY(slice(bytes, at + leaf.offset, leaf.key_size)));
        const std::string_view value = TRY(slice(bytes, at + leaf.offset + leaf.key_size, leaf.value_size));
        const auto& earlier = bucket.get_ref<const Json::object_t&>();
        if (!earlier.empty() && key <= earlier.rbegin()->first) return torn("its keys are out of order");
        if (&bucket == &top_ && !only_.empty() && key != only_) return {};
        if ((leaf.flags & bucket_flag) == 0) {
            bucket[key] = value.size() <= longest_value_ ? Json(value) : Json();
            return {};
        }
        Json& inner = bucket[key] = Json::object();
        const auto header = TRY(struct_at<BoltBucket>(value, 0));
        if (header.root == 0) return read_tree(value.substr(sizeof header), inner, depth + 1);  // kept inline
        return read_tree(TRY(claim_page(header.root)), inner, depth + 1);
    }

    Result<> check_free_list(std::string_view bytes) {
        const auto page = TRY(struct_at<BoltPage>(bytes, 0));
        if (page.kind != free_list_page) return torn("page {} is of the wrong kind", page.id);
        uint64_t count = page.count, at = sizeof page;
        if (count == UINT16_MAX) {
            count = TRY(struct_at<uint64_t>(bytes, at));
            at += sizeof count;
        }
        for (; count > 0; --count, at += sizeof count) TRY(claim(TRY(struct_at<uint64_t>(bytes, at))));
        return {};
    }

    const Fd& file_;
    BoltMeta meta_;
    uint64_t pages_in_file_;
    std::string_view only_;
    size_t longest_value_;
    Json top_ = Json::object();
    std::set<uint64_t> claimed_;
};

Result<Json> read_open_bolt(const Fd& file, std::string_view only, size_t longest_value) {
    for (int tries = 0; tries < 5; ++tries) {
        const auto meta = newest_meta(file);
        struct stat status {};
        if (::fstat(file.get(), &status) != 0) return fail_errno("stat");
        if (status.st_size == 0) return Json();
        auto content = meta ? BoltWalk(file, *meta, status.st_size, only, longest_value).run() : Failure(meta.error());
        // A transaction overwrites no page of the one before it.
        const auto transaction_of = [](const BoltMeta& header) { return header.transaction; };
        if (newest_meta(file).map(transaction_of) == meta.map(transaction_of)) return content;
    }
    return Failure({"it keeps changing", EAGAIN});
}

Result<Json> read_bolt_file(const Path& file, std::string_view only, size_t longest_value) {
    const Fd opened(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
    if (!opened && errno == ENOENT) return Json();
    if (!opened) return fail_errno("{}", file);
    auto content = read_open_bolt(opened, only, longest_value);
    const bool is_torn = !content && content.error().code == torn_code;
    return with_context(file.native() + (is_torn ? " is torn" : ""), std::move(content));
}

}  // namespace

Result<Json> read_bolt(const Path& file, size_t longest_value) {
    return read_bolt_file(file, "", longest_value);
}

Result<Json> read_bolt_bucket(const Path& file, const std::string& name) {
    return read_bolt_file(file, name, short_bolt_value);
}

}  // namespace blackstart::bolt
