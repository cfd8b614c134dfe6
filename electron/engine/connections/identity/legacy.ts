import { isDeepStrictEqual } from 'node:util';
import type { Profile } from '../../../../shared/model/connection.ts';
import type { ClusterRecord } from '../../store/tables/clusters.ts';
import { isLoopbackAddress } from './address.ts';

export interface LegacyUse {
  address: string;
  /** The connections that were saved with that address. */
  saved: Profile[];
  /** The names of those, saved or not, through which something was changed there. */
  writers: string[];
}

export function legacyUseOf(
  address: string,
  records: ClusterRecord[],
  saved: { profile: Profile; address: string }[],
): LegacyUse {
  return {
    address,
    saved: saved.filter((each) => each.address === address).map(({ profile }) => profile),
    writers: records
      .filter((each) => each.isLegacy && each.address.includes(address))
      .flatMap((each) => each.connection),
  };
}

function signInOf({ name, token, login, tls }: Profile): unknown {
  // Secrets that Weir holds look alike in every profile, so the name counts too.
  return JSON.parse(JSON.stringify({ name, token, login, certFile: tls?.certFile }));
}

/** Whether an address by which format 4 keyed the store may have meant another cluster than the one `profile` reaches. */
export function isAmbiguous(
  { address, saved, writers }: LegacyUse,
  profile: Profile,
  dependsOnSignIn: boolean,
): boolean {
  if (dependsOnSignIn) {
    const [only, ...others] = saved;
    const isOnlySignIn = only !== undefined && others.length === 0 && writers.every((name) => name === only.name);
    return !isOnlySignIn || !isDeepStrictEqual(signInOf(only), signInOf(profile));
  }
  if (!isLoopbackAddress(address)) return false;
  // Two connections to one local port are as likely two port-forwards as two roles on one cluster.
  const involved = saved.filter(({ name }) => name === profile.name || writers.includes(name));
  return involved.length > 1;
}
