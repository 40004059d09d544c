// SPDX-License-Identifier: MIT
//
// Usage: node perfetto.js UI_DIRECTORY FILE QUERY...
//
// Loads FILE into the trace processor of Perfetto's UI, and prints a line for each QUERY, whose
// result is one value. The UI runs the processor as a web worker, which speaks the protocol
// buffers of Perfetto's trace_processor.proto.

const fs = require('fs');
const path = require('path');
const vm = require('vm');

const [ui, file, ...queries] = process.argv.slice(2);

// The numbers of TraceProcessorRpc's methods, and of the fields with their arguments and results.
const APPEND = { method: 1, argument: 101, result: 201 };
const FINALIZE = { method: 2 };
const QUERY = { method: 3, argument: 103, result: 203 };

function varint(number) {
	return number < 128 ? [number] : [128 + number % 128, ...varint(Math.floor(number / 128))];
}

// A number is written as a varint, and anything else with its length.
function encode(field, value) {
	if (typeof value === 'number')
		return Buffer.from([...varint(field << 3), ...varint(value)]);
	return Buffer.concat([Buffer.from([...varint(field << 3 | 2), ...varint(value.length)]), value]);
}

// All the values that lie at the end of a path of fields with lengths.
function* find(message, field, ...inner) {
	let at = 0;

	function takeVarint() {
		const byte = message[at++];

		return byte < 128 ? byte : byte - 128 + 128 * takeVarint();
	}

	while (at < message.length) {
		const tag = takeVarint();
		const number = takeVarint();

		if (tag % 8 !== 2)
			continue;
		const value = message.subarray(at, at + number);

		at += number;
		if (tag >> 3 === field)
			yield* inner.length ? find(value, ...inner) : [value];
	}
}

// The worker fetches its WebAssembly with this, and waits for it.
class FileRequest {
	open(method, name) {
		this.response = new Uint8Array(fs.readFileSync(path.join(ui, name))).buffer;
	}

	send() {}
}

async function startWorker() {
	const scope = vm.createContext({
		console, setTimeout, performance, TextDecoder, Uint8Array, crypto,
		XMLHttpRequest: FileRequest, location: { href: '' }, importScripts: () => {},
	});
	const replies = [];
	const port = { postMessage: (bytes) => replies.push(Buffer.from(bytes)) };
	let sequence = 0;

	scope.self = scope;
	vm.runInContext(fs.readFileSync(path.join(ui, 'engine_bundle.js'), 'utf8'), scope);
	// It is ready once its timers and promises have run, and nothing is left to do.
	await new Promise((resolve) => process.once('beforeExit', resolve));
	scope.onmessage({ data: port });

	return ({ method, argument, result }, value) => {
		const parts = [encode(1, sequence++), encode(2, method)];

		if (argument)
			parts.push(encode(argument, value));
		port.onmessage({ data: encode(1, Buffer.concat(parts)) });
		const answer = Buffer.concat([...find(Buffer.concat(replies.splice(0)), 1, result)]);
		const [error] = find(answer, 2);

		if (error?.length)
			throw new Error(error);
		return answer;
	};
}

startWorker().then((call) => {
	call(APPEND, fs.readFileSync(file));
	call(FINALIZE);
	for (const query of queries) {
		const sql = `select '' || ifnull((${query}), '')`;
		const [cell] = find(call(QUERY, encode(1, Buffer.from(sql))), 3, 5);

		console.log(cell.toString().replace(/\0$/, ''));
	}
});
