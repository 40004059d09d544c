// SPDX-License-Identifier: MIT
//
// Usage: node look.js FILE [PROFILE [PICTURE]]
//
// Opens FILE in speedscope, goes to the first profile whose title matches the
// regular expression PROFILE, and prints that title and the rows of its table of
// frames: total, self and name. PICTURE gets its left-heavy flame graph.
//
// Without PROFILE it prints all profiles, as speedscope exports them. Either way
// it fails if speedscope warns of a frame that it could not place.

const fs = require('fs');
const { pathToFileURL } = require('url');
const { chromium } = require('playwright-core');

const [file, wanted, picture] = process.argv.slice(2);
const viewer = pathToFileURL(require.resolve('speedscope/dist/release/index.html')).href;
const MAX_PROFILES = 50;

async function chooseProfile(page) {
	for (let i = 0; i < MAX_PROFILES; i++) {
		const title = await page.evaluate(() => document.body.innerText.split('\n')
			.find((line) => line.trim() && !/Time Order|Left Heavy|Sandwich/.test(line)));

		if (new RegExp(wanted).test(title))
			return title;
		await page.keyboard.press('n');
		await settle(page);
	}
	throw new Error(`no profile matches ${wanted}`);
}

function settle(page) {
	return page.evaluate(() => new Promise((done) =>
		requestAnimationFrame(() => requestAnimationFrame(done))));
}

async function look(browser) {
	const page = await browser.newPage({ viewport: { width: 1100, height: 900 }, offline: true });

	page.setDefaultTimeout(300000);
	page.on('dialog', (dialog) => { throw new Error(dialog.message()); });
	page.on('console', (message) => {
		if (/Tried to end|still open/.test(message.text()))
			throw new Error(message.text());
	});
	await page.goto(viewer);
	await page.setInputFiles('input[type=file]', file);
	await page.getByText('Left Heavy').waitFor();
	if (!wanted) {
		const [download] = await Promise.all([page.waitForEvent('download'),
						      page.getByText('Export').click()]);

		console.log(fs.readFileSync(await download.path(), 'utf8'));
		return;
	}
	console.log(await chooseProfile(page));

	await page.getByText('Sandwich').click();
	await page.locator('tr', { hasText: '%' }).first().waitFor();
	for (const row of await page.locator('tr', { hasText: '%' }).allInnerTexts())
		console.log(row.replace(/\s+/g, ' ').trim());

	if (picture) {
		await page.setViewportSize({ width: 1100, height: 310 });
		await page.getByText('Left Heavy').click();
		await settle(page);
		await page.screenshot({ path: picture });
	}
}

(async () => {
	const browser = await chromium.launch({
		executablePath: process.env.CHROMIUM,
		timeout: 300000,
		args: ['--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND',
		       '--use-angle=swiftshader', '--enable-unsafe-swiftshader'],
	});

	try {
		await look(browser);
	} finally {
		await browser.close();
	}
})();
