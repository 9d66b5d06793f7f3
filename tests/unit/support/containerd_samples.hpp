#pragma once

#include <numeric>
#include <string>
#include <vector>

#include "certs/crypto.hpp"
#include "supervisor/base/json.hpp"
#include "supervisor/base/text.hpp"
#include "tests/unit/support/support.hpp"
#include "units/clients/containerd/instance.hpp"

namespace blackstart::testing {

// Writes nested objects as a bbolt file. An empty bucket is inline, and one of many entries has a branch page.
class BoltImage {
public:
    static constexpr size_t page_size = 4096;

    static std::string of(const Json& content) {
        BoltImage image;
        const uint64_t top = image.add_bucket(content);
        const uint64_t free_list = image.add_page(0x10, 0, "");
        for (uint64_t id = 0; id < 2; ++id) {
            std::string meta = raw<uint32_t>({0xed0cdaed, 2, page_size, 0}) +
                               raw<uint64_t>({top, 0, free_list, image.bytes_.size() / page_size, id});
            uint64_t hash = 0xcbf29ce484222325;
            for (const unsigned char byte : meta) hash = (hash ^ byte) * 0x100000001b3;
            meta.insert(0, header(id, 0x04, 0, 0)).append(raw<uint64_t>({hash}));
            image.bytes_.replace(id * page_size, meta.size(), meta);
        }
        return image.bytes_;
    }

private:
    template <class Number>
    static std::string raw(std::initializer_list<size_t> numbers) {
        const std::vector<Number> narrow(numbers.begin(), numbers.end());
        return {reinterpret_cast<const char*>(narrow.data()), narrow.size() * sizeof(Number)};
    }
    static std::string header(size_t id, size_t kind, size_t count, size_t overflow) {
        return raw<uint64_t>({id}) + raw<uint16_t>({kind, count}) + raw<uint32_t>({overflow});
    }

    uint64_t add_page(size_t kind, size_t count, const std::string& body) {
        const size_t id = bytes_.size() / page_size, overflow = (body.size() + 15) / page_size;
        bytes_ += header(id, kind, count, overflow) + body;
        bytes_.resize((id + overflow + 1) * page_size);
        return id;
    }

    uint64_t add_bucket(const Json& bucket) {
        const bool branches = bucket.size() > 3;
        std::string elements, data;
        for (const auto& entry : bucket.items()) {
            const size_t offset = 16 * bucket.size() - elements.size() + data.size();
            const Json& inner = entry.value();
            std::string value;
            if (branches) {
                const uint64_t child = add_bucket(Json::object({{entry.key(), inner}}));
                elements += raw<uint32_t>({offset, entry.key().size()}) + raw<uint64_t>({child});
            } else {
                value = inner.is_string() ? inner.get<std::string>()
                        : inner.empty()   ? raw<uint64_t>({0, 0}) + header(0, 0x02, 0, 0)
                                          : raw<uint64_t>({add_bucket(inner), 0});
                elements += raw<uint32_t>({inner.is_string() ? 0U : 1U, offset, entry.key().size(), value.size()});
            }
            data += entry.key() + value;
        }
        return add_page(branches ? 0x01 : 0x02, bucket.size(), elements + data);
    }

    std::string bytes_ = std::string(2 * page_size, '\0');
};

inline std::string tar_of(const std::string& name, const std::string& content, char kind = '0') {
    std::string entry(512, '\0');
    entry.replace(0, name.size(), name);
    entry.replace(124, 11, fmt::format("{:011o}", content.size()));
    entry[156] = kind;
    entry.replace(257, 5, "ustar")
        .replace(263, 2, "00")
        .replace(148, 8, 8, ' ');  // the checksum counts itself as spaces
    const auto add = [](int sum, unsigned char byte) { return sum + byte; };
    entry.replace(148, 7, fmt::format("{:06o}{}", std::accumulate(entry.begin(), entry.end(), 0, add), '\0'));
    return entry + content + std::string((512 - content.size() % 512) % 512, '\0');
}

inline std::string digest_of(std::string_view bytes) {
    return "sha256:" + to_hex(certs::sha256(bytes));
}

// A containerd root, with the databases and files that its overlayfs snapshotter would have.
struct SampleRoot {
    ScratchFolder folder;
    containerd::Instance instance{folder / "root", folder / "run/containerd/containerd.sock", "overlayfs",
                                  folder / "run"};
    Json metadata = Json::object(), layer_metadata = Json::object();
    char next_id = 1;

    Json& ours() { return metadata["v1"]["k8s.io"]; }
    Path layer_database() const { return instance.snapshotter_folder() / "metadata.db"; }
    Path blob_file(const std::string& digest) const {
        return instance.root / "io.containerd.content.v1.content/blobs/sha256" / digest.substr(7);
    }
    Path files_of(const std::string& snapshot) {
        const std::string id = layer_metadata["v1"]["snapshots"]["k8s.io/" + snapshot]["id"];
        return instance.snapshotter_folder() / "snapshots" / std::to_string(id.at(0)) / "fs";
    }

    void save() const {
        put(instance.database(), BoltImage::of(metadata));
        put(layer_database(), BoltImage::of(layer_metadata));
    }

    // Unsynced, which is quicker.
    static void put(const Path& file, std::string_view content) {
        std::filesystem::create_directories(file.parent_path());
        FILE* opened = std::fopen(file.c_str(), "w");
        REQUIRE(opened != nullptr);
        CHECK(std::fwrite(content.data(), 1, content.size(), opened) == content.size());
        std::fclose(opened);
    }

    void add_snapshot(const std::string& key, const std::string& parent) {
        ours()["snapshots"]["overlayfs"][key] = {{"name", "k8s.io/" + key}, {"parent", parent}};
        layer_metadata["v1"]["snapshots"]["k8s.io/" + key]["id"] = std::string(1, next_id++);
        std::filesystem::create_directories(files_of(key));
    }

    std::string add_blob(const std::string& content, const Json& labels) {
        std::string digest = digest_of(content);
        put(blob_file(digest), content);
        ours()["content"]["blob"][digest]["labels"] = labels;
        return digest;
    }

    // One layer for each file, which holds its own name. Returns the layers' keys.
    Strings add_image(const std::string& name, const Strings& files) {
        Strings layers;
        Json parts;
        for (const std::string& file : files) {
            const std::string blob = add_blob(tar_of(file, file), Json::object());
            parts["containerd.io/gc.ref.content.l." + file] = blob;
            const std::string parent = layers.empty() ? "" : layers.back();
            layers.push_back(parent.empty() ? blob : digest_of(fmt::format("{} {}", parent, blob)));
            add_snapshot(layers.back(), parent);
            put(files_of(layers.back()) / file, file);
        }
        parts["containerd.io/gc.ref.content.config"] =
            add_blob("config of " + name, {{"containerd.io/gc.ref.snapshot.overlayfs", layers.back()}});
        ours()["images"][name]["target"]["digest"] = add_blob("manifest of " + name, parts);
        save();
        return layers;
    }
};

}  // namespace blackstart::testing
