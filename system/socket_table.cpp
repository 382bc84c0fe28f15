#include "system/socket_table.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <unordered_set>

#include <functional>
#include <map>
#include "system/descriptor.h"

namespace unknot {
namespace {

using Table = std::unordered_map<uint64_t, std::string>;

// "0100007F:1F90": the address as words in the machine's byte order, then the port. Empty for no port.
std::string endpoint(std::string_view field) {
  constexpr size_t word_digits = 8;
  const size_t colon = field.find(':');
  std::array<uint32_t, 4> words{};
  if (colon != word_digits && colon != word_digits * words.size()) return "";
  const auto port = parse_number<uint16_t>(field.substr(colon + 1), 16).value_or(0);
  if (port == 0) return "";
  for (size_t i = 0; i < colon / word_digits; ++i)
    words[i] = parse_number<uint32_t>(field.substr(i * word_digits, word_digits), 16).value_or(0);
  std::array<char, INET6_ADDRSTRLEN> host{};
  inet_ntop(colon == word_digits ? AF_INET : AF_INET6, words.data(), host.data(), host.size());
  return colon == word_digits ? fmt::format("{}:{}", host.data(), port)
                              : fmt::format("[{}]:{}", host.data(), port);
}

void add_internet_socket(std::string_view line, std::string_view protocol, Table& table) {
  std::array<std::string_view, 10> words;
  for (auto& word : words) word = take_field(line);
  const auto inode = parse_number<uint64_t>(words.back());
  if (!inode) return;
  const std::string peer = endpoint(words[2]);
  table[*inode] = peer.empty() ? fmt::format("on {} ({})", endpoint(words[1]), protocol)
                               : fmt::format("to {} ({})", peer, protocol);
}

// /proc does not show a Unix socket's peer. The kernel tells it for those of our own network namespace.
std::optional<Connection> unix_connection(const Descriptor& kernel, uint64_t inode) {
  struct {
    nlmsghdr header;
    unix_diag_req body;
  } request{};
  request.header = {
      .nlmsg_len = sizeof(request), .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST};
  request.body = {.sdiag_family = AF_UNIX,
                  .udiag_ino = static_cast<uint32_t>(inode),
                  .udiag_show = UDIAG_SHOW_PEER | UDIAG_SHOW_RQLEN,
                  .udiag_cookie = {~0U, ~0U}};
  struct {
    nlmsghdr header;
    unix_diag_msg body;
    nlattr attribute;
    uint32_t peer;
    nlattr second_attribute;
    unix_diag_rqlen queues;
  } reply{};
  const bool answered = send(kernel.number(), &request, sizeof(request), 0) > 0 &&
                        recv(kernel.number(), &reply, sizeof(reply), MSG_DONTWAIT) == sizeof(reply);
  if (!answered || reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY ||
      reply.attribute.nla_type != UNIX_DIAG_PEER)
    return std::nullopt;
  return Connection{reply.peer,
                    reply.second_attribute.nla_type != UNIX_DIAG_RQLEN || reply.queues.udiag_rqueue > 0};
}

// `wanted` says which of the process's sockets to ask about.
std::unordered_map<uint64_t, Connection> unix_connections(const ProcFiles& files, ProcessId process,
                                                          const std::function<bool(uint64_t)>& wanted) {
  std::unordered_map<uint64_t, Connection> connections;
  const Descriptor kernel(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  if (!kernel) return connections;
  constexpr std::string_view prefix = "socket:[";
  for (const int64_t number : files.numbers_in(process, "fd")) {
    const std::string name = files.link(process, fmt::format("fd/{}", number)).value_or("");
    if (!name.starts_with(prefix)) continue;
    const auto inode =
        parse_number<uint64_t>(std::string_view(name).substr(prefix.size(), name.size() - prefix.size() - 1));
    if (const auto found = inode && wanted(*inode) ? unix_connection(kernel, *inode) : std::nullopt)
      connections[*inode] = *found;
  }
  return connections;
}

// A dual-stack server sees an IPv4 client at a mapped address.
std::string_view without_ipv6_mapping(std::string_view endpoint) {
  constexpr std::string_view mapping = "0000000000000000FFFF0000";
  return endpoint.starts_with(mapping) ? endpoint.substr(mapping.size()) : endpoint;
}

// The other end of a local connection has the same two addresses the other way round.
std::unordered_map<uint64_t, Connection> tcp_connections(const ProcFiles& files, ProcessId process) {
  constexpr std::string_view established = "01";
  struct End {
    uint64_t inode;
    bool has_unacknowledged, has_unread;
  };
  const std::string content =
      files.read(process, "net/tcp").value_or("") + files.read(process, "net/tcp6").value_or("");
  std::map<std::pair<std::string_view, std::string_view>, End> ends;
  for (std::string_view rest = content; !rest.empty();) {
    std::string_view line = take_line(rest);
    std::array<std::string_view, 10> words;
    for (auto& word : words) word = take_field(line);
    const std::string_view queues = words[4];  // "SENT:RECEIVED"
    if (words[3] != established) continue;
    ends[{without_ipv6_mapping(words[1]), without_ipv6_mapping(words[2])}] = {
        parse_number<uint64_t>(words.back()).value_or(0), !queues.starts_with("00000000:"),
        !queues.ends_with(":00000000")};
  }
  std::unordered_map<uint64_t, Connection> connections;
  for (const auto& [addresses, end] : ends) {
    const auto peer = ends.find({addresses.second, addresses.first});
    if (peer != ends.end())
      connections[end.inode] = {peer->second.inode, end.has_unread || peer->second.has_unacknowledged};
  }
  return connections;
}

// A client has no path of its own, so it is known by its peer's.
Table unix_sockets(std::string_view content, const ProcFiles& files, ProcessId process) {
  std::unordered_map<uint64_t, std::string_view> paths;
  std::unordered_set<uint64_t> unnamed;
  Table table;
  while (!content.empty()) {
    std::string_view line = take_line(content);
    std::array<std::string_view, 7> words;
    for (auto& word : words) word = take_field(line);
    const auto inode = parse_number<uint64_t>(words.back());
    if (!inode) continue;
    if (line.size() < 2) {
      unnamed.insert(*inode);
      continue;
    }
    paths[*inode] = line.substr(1);
    table[*inode] = fmt::format("on {} (Unix)", line.substr(1));
  }
  for (const auto& [inode, connection] :
       unix_connections(files, process, [&](uint64_t each) { return unnamed.contains(each); })) {
    if (paths.contains(connection.peer)) table[inode] = fmt::format("to {} (Unix)", paths[connection.peer]);
  }
  return table;
}

}  // namespace

std::unordered_map<uint64_t, Connection> read_connections(const ProcFiles& files, ProcessId process,
                                                          std::string_view protocol) {
  process = files.living_thread(process).value_or(process);
  if (protocol.starts_with("UNIX")) return unix_connections(files, process, [](uint64_t) { return true; });
  if (protocol.starts_with("TCP")) return tcp_connections(files, process);
  return {};
}

Table read_socket_table(const ProcFiles& files, ProcessId process, std::string_view protocol) {
  const std::string_view family = protocol.substr(0, 3);
  const bool local = protocol.starts_with("UNIX");
  if (!local && family != "TCP" && family != "UDP") return {};
  const std::string name =
      local ? "net/unix"
            : fmt::format("net/{}{}", family == "TCP" ? "tcp" : "udp", protocol.ends_with("v6") ? "6" : "");
  process = files.living_thread(process).value_or(process);
  const std::string content = files.read(process, name).value_or("");
  if (local) return unix_sockets(content, files, process);
  Table table;
  for (std::string_view rest = content; !rest.empty();) add_internet_socket(take_line(rest), family, table);
  return table;
}

}  // namespace unknot
