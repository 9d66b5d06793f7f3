#include "units/clients/bolt/bolt.hpp"

#include <random>

#include "tests/unit/support/containerd_samples.hpp"

namespace blackstart::testing {
namespace {

struct BoltFile {
    ScratchFolder folder;
    Json content{{"empty", Json::object()},
                 {"wide", {{"a", "1"}, {"b", "2"}, {"c", {{"deep", "3"}}}, {"\xff", "4"}}},
                 {"x", "y"}};
    std::string sound = BoltImage::of(content);

    Result<Json> read(std::string_view bytes) const {
        SampleRoot::put(folder / "db", bytes);
        return bolt::read_bolt(folder / "db");
    }
    bool is_torn(std::string_view bytes) const {
        const auto found = read(bytes);
        return !found && found.error().code == bolt::torn_code;
    }
    std::string without_page(size_t page) const {
        return std::string(sound).replace(page * BoltImage::page_size, BoltImage::page_size, BoltImage::page_size, 0);
    }
};

}  // namespace

TEST_CASE_FIXTURE(BoltFile, "a sound database is read whole, but for long values") {
    CHECK((must(read(sound)) == content));
    CHECK((must(read(BoltImage::of({{"long", std::string(9000, 'x')}}))) == Json{{"long", nullptr}}));
}

TEST_CASE_FIXTURE(BoltFile, "one bucket is read without the pages of the others") {
    std::string bytes = BoltImage::of({{"a", {{"lost", "1"}}}, {"b", {{"kept", {{"deep", "2"}}}}}});
    const size_t page = bytes.find("lost") / BoltImage::page_size;
    CHECK(is_torn(bytes.replace(page * BoltImage::page_size, BoltImage::page_size, BoltImage::page_size, 0)));
    CHECK((must(bolt::read_bolt_bucket(folder / "db", "b")) == Json{{"kept", {{"deep", "2"}}}}));
    CHECK(must(bolt::read_bolt_bucket(folder / "db", "c")).is_null());
    CHECK(bolt::read_bolt_bucket(folder / "db", "a").error().code == bolt::torn_code);
}

TEST_CASE_FIXTURE(BoltFile, "what bbolt mends by itself is not torn") {
    CHECK(must(bolt::read_bolt(folder / "missing")).is_null());
    CHECK(must(read("")).is_null());
    CHECK((must(read(without_page(0))) == content));
    CHECK((must(read(without_page(1))) == content));
}

TEST_CASE_FIXTURE(BoltFile, "a file that cannot be read is not thereby torn") {
    CHECK(bolt::read_bolt(folder.path()).error().code == EISDIR);
}

TEST_CASE_FIXTURE(BoltFile, "the loss of any page in use is found") {
    CHECK(is_torn("garbage"));
    for (size_t page = 2; page < sound.size() / BoltImage::page_size; ++page) {
        CAPTURE(page);
        CHECK(is_torn(without_page(page)));
        CHECK(is_torn(sound.substr(0, page * BoltImage::page_size + 100)));
    }
    CHECK(is_torn(sound.replace(sound.find("empty"), 5, "zzzzz")));
}

TEST_CASE_FIXTURE(BoltFile, "any garbage in a page gives a verdict") {
    std::minstd_rand random(1);
    int torn = 0;
    for (int round = 0; round < 500; ++round) {
        std::string bytes = sound;
        const size_t page = 2 + random() % (bytes.size() / BoltImage::page_size - 2);
        bytes[page * BoltImage::page_size + random() % 96] = static_cast<char>(random());
        const auto found = read(bytes);
        if (found) continue;
        ++torn;
        CHECK(found.error().code == bolt::torn_code);
    }
    CHECK(torn > 100);
}

}  // namespace blackstart::testing
