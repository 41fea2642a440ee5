import { chromium } from 'playwright-core';
import { findProgram } from '../security/programs.ts';

/** A page in headless Chromium that notes every error, dialog and request for anything but its own server. */
export async function openPage(url: string) {
  const browser = await chromium.launch({ executablePath: findProgram('chromium'), args: ['--disable-gpu'] });
  const page = await browser.newPage({ reducedMotion: 'reduce' });
  const mishaps: string[] = [];
  page.on('pageerror', (error) => mishaps.push(error.message));
  page.on('console', (message) => message.type() === 'error' && mishaps.push(message.text()));
  page.on('dialog', (dialog) => (mishaps.push(dialog.message()), dialog.dismiss()));
  page.on('request', (request) => request.url().startsWith(url) || mishaps.push(request.url()));
  page.setDefaultTimeout(60_000);
  await page.goto(url);
  return { page, mishaps, [Symbol.asyncDispose]: () => browser.close() };
}
