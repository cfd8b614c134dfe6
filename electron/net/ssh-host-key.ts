import { messageOf, WeirError } from '../../shared/model/errors.ts';
import { Log } from '../log/log.ts';
import { formatAddress } from './dialer.ts';
import { fingerprintOf, knownKeys, typeOfKey } from './known-hosts.ts';
import { readUserFile } from './user-files.ts';

const log = new Log('net');

export interface HostKeySettings {
  host: string;
  port: number;
  knownHostsFile?: string | undefined;
  fingerprint?: string | undefined;
}

export interface HostKeyPolicy {
  /** A server has several keys and shows the first that is asked for, so these are asked for first. */
  knownTypes: string[];
  refusalOf(key: Buffer): WeirError | undefined;
}

const DEFAULT_FILES = ['~/.ssh/known_hosts', '/etc/ssh/ssh_known_hosts'];
const CHANGED_HINT =
  "Someone may be intercepting the connection. Accept the new key only if the server's administrator confirms it.";

async function readKnownHosts(file: string | undefined): Promise<string> {
  if (file === undefined) {
    return (
      await Promise.all(
        DEFAULT_FILES.map((path) =>
          readUserFile(path).catch(log.fallBack('Could not read a default known_hosts file', '')),
        ),
      )
    ).join('\n');
  }
  try {
    return (await readUserFile(file)).toString();
  } catch (error) {
    throw new WeirError('INVALID_INPUT', `Cannot read the known hosts: ${messageOf(error)}`);
  }
}

export async function hostKeyPolicy({
  host,
  port,
  knownHostsFile,
  fingerprint,
}: HostKeySettings): Promise<HostKeyPolicy> {
  const refuse = (key: Buffer, why: string, hint: string): WeirError => {
    const shown = `The SSH server ${formatAddress({ host, port })} has the ${typeOfKey(key)} key ${fingerprintOf(key)}`;
    return new WeirError('HOST_KEY_REFUSED', `${shown}, ${why}.`, { hint });
  };
  if (fingerprint !== undefined) {
    const pinned = fingerprint.replace(/=$/, '');
    return {
      knownTypes: [],
      refusalOf: (key) =>
        fingerprintOf(key) === pinned ? undefined : refuse(key, 'which is not the pinned one', CHANGED_HINT),
    };
  }
  const file = knownHostsFile ?? 'known_hosts';
  const listed = knownKeys(await readKnownHosts(knownHostsFile), host, port);
  const trusted = listed.filter(({ revoked }) => !revoked);
  return {
    knownTypes: trusted.map(({ type }) => type),
    refusalOf(key) {
      const entries = listed.filter((entry) => entry.key.equals(key));
      if (entries.some(({ revoked }) => revoked)) return refuse(key, `which ${file} revokes`, CHANGED_HINT);
      if (entries.length > 0) return undefined;
      if (trusted.length > 0) return refuse(key, `which has changed from the one in ${file}`, CHANGED_HINT);
      const hint = 'If that is the right key, pin its fingerprint in the connection, or connect once with ssh.';
      return refuse(key, `which is not in ${file}`, hint);
    },
  };
}
