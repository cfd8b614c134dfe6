import { formatInZone } from '../../shared/input/zone.ts';
import { showTime } from '../../shared/model/message.ts';

/** Such as `2026-12-25 10:42:07.118`. A stamp that is no date is shown as it is. */
export function formatTime(time: number | string | null, zone: string): string {
  if (time === null) return showTime(time);
  const instant = new Date(time).getTime();
  // No zone is a day away from UTC, and its wall time must be a date too.
  return Math.abs(instant) < 8.64e15 - 2 * 86_400_000 ? formatInZone(instant, zone) : String(time);
}

export function formatSecond(time: number | string | null, zone: string): string {
  return formatTime(time, zone).slice(0, 19);
}

/** The time of day alone for today, and otherwise with its date. */
export function formatBriefly(time: number, zone: string): string {
  const text = formatSecond(time, zone);
  return text.startsWith(Temporal.Now.plainDateISO(zone).toString()) ? text.slice(11) : text.slice(0, 16);
}

/** An instant as the engine writes one. It stands alone, so it is no part of a name, and is not the operator's own text. */
const INSTANT = /(?<!\S)\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z(?=[,.;]?(?:\s|$))(?!, read as)/g;

/** A sentence of the engine, which knows no zone, with its times as the rest of the window shows them. */
export function withTimesInZone(text: string, zone: string): string {
  return text.replaceAll(INSTANT, (instant) => `${formatTime(instant, zone)} ${zone}`);
}
