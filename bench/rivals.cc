// SPDX-License-Identifier: MIT
/*
 * Usage: rivals CPU
 *
 * A worker, as worker.c is, for Tracy and Quill. Their own threads stay where the process
 * began, and the measured one moves to CPU. It ends by printing how many events arrived.
 *
 * Tracy's capture program is not packaged, so a thread takes its place. It only unpacks and
 * counts, which leaves Tracy more of the machine than the real one would.
 */
#if __has_include(<tracy/Tracy.hpp>)
#include <arpa/inet.h>
#include <common/TracyProtocol.hpp>
#include <common/tracy_lz4.hpp>
#include <err.h>
#include <iostream>
#include <quill/Backend.h>
#include <quill/Frontend.h>
#include <quill/LogMacros.h>
#include <quill/sinks/FileSink.h>
#include <tracy/Tracy.hpp>

#include "worker.h"

static std::atomic<uint64_t> zones;

static void receive(int fd, void *data, size_t size)
{
	if (recv(fd, data, size, MSG_WAITALL) != static_cast<ssize_t>(size))
		errx(1, "Tracy has hung up");
}

static void count_zones(const char *at, const char *end)
{
	while (at < end) {
		auto type = static_cast<tracy::QueueType>(*at);
		uint16_t text = 0;

		at += tracy::QueueDataSize[static_cast<uint8_t>(type)];
		if (type == tracy::QueueType::SingleStringData ||
		    type == tracy::QueueType::SecondStringData || type >= tracy::QueueType::StringData)
			at += sizeof(text) + *static_cast<uint16_t *>(memcpy(&text, at, sizeof(text)));
		zones += type == tracy::QueueType::ZoneEnd;
	}
}

static void capture()
{
	static char packed[tracy::LZ4Size], ring[3 * tracy::TargetFrameSize];
	const sockaddr_in address = { AF_INET, htons(8086), { htonl(INADDR_LOOPBACK) }, {} };
	tracy::LZ4_streamDecode_t *stream = tracy::LZ4_createStreamDecode();
	const uint32_t version = tracy::ProtocolVersion;
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	tracy::lz4sz_t size;

	while (connect(fd, reinterpret_cast<const sockaddr *>(&address), sizeof(address)))
		usleep(10000);
	send(fd, tracy::HandshakeShibboleth, tracy::HandshakeShibbolethSize, 0);
	send(fd, &version, sizeof(version), 0);
	receive(fd, packed, 1 + tracy::WelcomeMessageSize);
	/* A frame may refer to those before it, so they lie as they do in the sender. */
	for (char *frame = ring;;) {
		receive(fd, &size, sizeof(size));
		receive(fd, packed, std::min<size_t>(size, sizeof(packed)));
		int length = tracy::LZ4_decompress_safe_continue(
			stream, packed, frame, static_cast<int>(size), tracy::TargetFrameSize);

		if (length < 0)
			errx(1, "cannot unpack what Tracy sent");
		count_zones(frame, frame + length);
		frame = frame + length - ring > 2 * tracy::TargetFrameSize ? ring : frame + length;
	}
}

static void tracy_zones(unsigned int count)
{
	for (unsigned int i = count / 2; i; i--) {
		ZoneScopedN(SPAN_NAME);
	}
}

static void quill_lines(quill::Logger *logger, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		LOG_INFO(logger, "request {} from {} took {:.2f} ms", i, peer_name, i * 0.25);
}

int main(int, char **argv)
try {
	auto *logger = quill::Frontend::create_or_get_logger(
		"bench", quill::Frontend::create_or_get_sink<quill::FileSink>("quill.lines"));
	unsigned int count, rounds;
	uint64_t made = 0;
	std::string name;
	cpu_set_t cpus;

	quill::Backend::start();
	std::thread(capture).detach();
	while (!TracyIsConnected)
		usleep(10000);
	CPU_ZERO(&cpus);
	CPU_SET(std::stoi(argv[1]), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);

	while (std::cin >> name && name != "quit" && std::cin >> count >> rounds) {
		uint64_t fastest = UINT64_MAX;

		for (unsigned int i = 0; i < rounds; i++) {
			uint64_t start = now_ns();

			if (name == "zone")
				tracy_zones(count);
			else
				quill_lines(logger, count);
			fastest = std::min(fastest, now_ns() - start);
		}
		/* Neither is to be at work during the others' turns. */
		logger->flush_log();
		made += name == "zone" ? count / 2 * rounds : 0;
		for (int i = 0; zones < made && i < 5000; i++)
			usleep(1000);
		std::cout << static_cast<double>(fastest) / count << ' ' << count * rounds << std::endl;
	}
	std::cerr << 2 * zones << std::endl;
	_exit(0);
} catch (const std::exception &error) {
	errx(1, "%s", error.what());
}
#endif
