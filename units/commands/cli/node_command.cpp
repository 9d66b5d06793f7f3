#include "supervisor/base/text.hpp"
#include "units/clients/kube/mirror.hpp"
#include "units/commands/cli/commands.hpp"
#include "units/commands/cli/local_server.hpp"

namespace blackstart {
namespace {

using NodeRecords = std::map<std::string, NodeRecord>;

std::string roles_of(const NodeRecord& node) {
    Strings roles;
    if (node.apiserver) roles.emplace_back("control-plane");
    if (node.etcd) roles.emplace_back("etcd");
    return roles.empty() ? (node.server ? "server" : "agent") : join(roles, ",");
}

std::string standing_of(const NodeRecord& node) {
    if (node.leaving) return "leaving";
    if (node.unaware_of_reset) return "outdated";
    return node.etcd && !node.etcd_voter ? "joining" : "member";
}

Json summarize_listed_node(const Json& node) {
    const Json& status = json_at(node, "/status");
    return {{"ready", kube::is_ready_in(status)},
            {"message", string_at(kube::condition_in(status, "Ready"), "/message")},
            {"kubelet", string_at(status, "/nodeInfo/kubeletVersion")}};
}

// It is empty where the API is away, which must not hold up the list for long.
kube::Mirror::Objects nodes_in_api(const LocalServer& server) {
    const std::string& url = server.config().kubeconfig_server;
    auto api = kube::local_api(server.paths(), Identity::admin, 0);
    const auto endpoint = Endpoint::parse(url.substr(url.rfind('/') + 1));
    if (!api || !endpoint) return {};
    api->endpoint = *endpoint;
    io::Loop loop;
    io::Timer patience(loop);
    patience.start(3s, [&] { loop.stop(); });
    kube::Mirror mirror(loop, *api, {"/api/v1/nodes", summarize_listed_node}, [&] { loop.stop(); });
    loop.run();
    return mirror.current() ? mirror.objects() : kube::Mirror::Objects{};
}

Result<> list_nodes(LocalServer& server, bool as_json) {
    const Json answer = TRY(server.ask(membership::nodes_path));
    const auto nodes = TRY(from_json_value<NodeRecords>(json_at(answer, "/nodes")));
    if (const auto stale = string_at(answer, "/stale"); !stale.empty()) {
        fmt::print(stderr, "This is the list as this server last saw it: {}\n", printable(stale));
    }
    auto contacts =
        from_json_value<membership::ToldContacts>(json_at(answer, "/contacts")).value_or(membership::ToldContacts{});
    kube::Mirror::Objects in_api = nodes_in_api(server);
    Json listed = Json::array();
    std::vector<Strings> table{
        {"NAME", "ROLES", "STANDING", "ADDRESSES", "READY", "HEARD", "VERSION", "KUBELET", "PROBLEM"}};
    for (const auto& [name, node] : nodes) {
        const bool is_heard = contacts.contains(name);
        const auto age = std::chrono::floor<std::chrono::seconds>(Duration(contacts[name].age_ms));
        membership::SelfReport& report = contacts[name].report;
        if (in_api.contains(name)) report.versions["kubelet"] = shortened(string_at(in_api[name], "/kubelet"), 40);
        const Json ready = json_at(in_api[name], "/ready");
        std::string problem = report.problem;
        if (ready == false && problem.empty()) problem = shortened(string_at(in_api[name], "/message"), 400);
        if (contains(strings_at(answer, "/away"), name)) problem = "it is away";
        listed.push_back({{"name", name},
                          {"roles", split(roles_of(node), ',')},
                          {"standing", standing_of(node)},
                          {"addresses", node.all_addresses()},
                          {"ready", ready},
                          {"last_contact", is_heard ? Json((wall_now() - age).time_since_epoch().count()) : Json()},
                          {"versions", report.versions},
                          {"problem", problem.empty() ? Json() : Json(printable(problem))}});
        const auto version_of = [&](const char* program) {
            return report.versions.try_emplace(program, "-").first->second;
        };
        table.push_back({name, roles_of(node), standing_of(node), join(node.all_addresses(), ","),
                         ready.is_null() ? "-"
                         : ready == true ? "yes"
                                         : "no",
                         is_heard ? format_duration(age) : "-", version_of("blackstart"), version_of("kubelet"),
                         problem});
    }
    fmt::print("{}", as_json ? to_text({{"nodes", listed}}, 2) + "\n" : table_text(table));
    return {};
}

Result<> remove_node(LocalServer& server, const std::string& name) {
    TRY(server.ask(membership::remove_path, {{"name", name}}));
    for (const Instant deadline = monotonic_now() + 30s; monotonic_now() < deadline; ::usleep(200'000)) {
        const auto answer = server.ask(membership::nodes_path);
        const auto nodes =
            answer.and_then([](const Json& json) { return from_json_value<NodeRecords>(json_at(json, "/nodes")); });
        // A server that has removed itself stops answering. A name that is not leaving is a replacement's.
        if (nodes ? nodes->contains(name) && nodes->at(name).leaving : name != server.name()) continue;
        fmt::print("{}: removed\n", printable(name));
        const std::string advice = string_at(answer.value_or(Json()), "/advice");
        if (!advice.empty()) fmt::print("Now due: {}.\n", printable(advice));
        if (!answer)
            fmt::print(
                "Now due, unless this disk is wiped: `blackstart token rotate` and `blackstart certificate rotate-ca`, "
                "on another server.\n");
        return {};
    }
    return fail("the removal of {} has begun, and goes on by itself; `supervisorctl why` says what it waits for", name);
}

}  // namespace

int node_main(const Strings& arguments) {
    CLI::App app("Lists or removes the cluster's nodes. Run it on a server; it needs etcd, not the API.",
                 "blackstart node");
    std::string name;
    bool as_json = false;
    CLI::App* list = app.add_subcommand("list", "List servers and agents, and how each is");
    list->add_flag("--json", as_json, "Print JSON");
    app.add_subcommand("remove", "Lock a node out, delete its Pods, drop its etcd member and free its name")
        ->add_option("NAME", name)
        ->required();
    return run_on_local_server(app, arguments, [&](LocalServer& server) {
        return list->parsed() ? list_nodes(server, as_json) : remove_node(server, lower_case(name));
    });
}

}  // namespace blackstart
