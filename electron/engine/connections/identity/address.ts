import type { Profile } from '../../../../shared/model/connection.ts';
import type { Broker } from '../../../brokers/adapter.ts';

const LOOPBACK_HOST = /(?<=[/,])(localhost|127\.0\.0\.1|\[::1\])(?=:)/g;

/**
 * One spelling for all names of this computer, with a tunnel's host for the loopback address beyond it.
 * Format 4 keyed the store by exactly this text, so it must not change.
 */
export function clusterAddress(broker: Broker, profile: Profile): string {
  const named = (address: string, host: string): string => address.replace(LOOPBACK_HOST, () => host.toLowerCase());
  return named(named(broker.addressOf(profile), profile.tunnel?.host ?? 'localhost'), '127.0.0.1');
}

export function schemeOf(address: string): string {
  return address.slice(0, address.indexOf(':'));
}

function seedsOf(address: string): string[] {
  return address.slice(address.indexOf('//') + 2).split(',');
}

export function sharesSeed(one: string, other: string): boolean {
  return schemeOf(one) === schemeOf(other) && seedsOf(one).some((seed) => seedsOf(other).includes(seed));
}

/** A port of this computer can be forwarded to any cluster. */
export function isLoopbackAddress(address: string): boolean {
  return seedsOf(address).some((seed) => seed.startsWith('127.0.0.1:'));
}
