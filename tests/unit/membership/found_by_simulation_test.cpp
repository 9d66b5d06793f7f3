// Faults that tests/simulation has found. Any change to the product gives its seeds other stories, so each is told
// here.
#include "tests/unit/membership/fake_site.hpp"
#include "tests/unit/support/support.hpp"

namespace blackstart::membership {
namespace {

TEST_CASE("the only etcd node moves while it runs, and the server that it joined through cannot record that") {
    FakeSite site(1);
    FakeMachine &plane = site.add("cp"), &member = site.add("etcd");
    member.leases_address = true;
    plane.power_on();
    member.power_on();
    REQUIRE(site.settle() == "");
    member.config.self.addresses = {"192.0.2.99"};
    site.run_for(10s);
    CHECK(site.settle() == "");
    CHECK(plane.node->member.registry->nodes.at("etcd2").addresses == Strings{"192.0.2.99"});
}

}  // namespace
}  // namespace blackstart::membership
