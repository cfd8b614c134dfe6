import { ImportedSettings, parseJsonObject } from './found.ts';
import type { ImportedProfile } from './found.ts';
import { fromKafkaProperties } from './kafka-properties.ts';
import { fromNatsContext } from './nats-context.ts';
import { parseProperties } from './properties.ts';
import { fromPulsarConf } from './pulsar-conf.ts';

const KNOWN = "Weir reads Pulsar's client.conf, Kafka's client properties, NATS contexts and its own exports.";

/** Tells the client by what the file holds, whatever it is called. */
export async function parseClientFile(
  file: string,
  text: string,
): Promise<{ profile: ImportedProfile; found: ImportedSettings }> {
  const found = new ImportedSettings(file);
  // Neither comment lines nor a comma before the closing line can be inside a JSON string.
  const bare = text.replace(/^[ \t]*(\/\/|#).*$/gm, '').replace(/,(?=[ \t]*[\r\n]\s*\})/g, '');
  if (/^\s*\{/.test(bare)) {
    const json = parseJsonObject(bare);
    if (!json) throw found.refuse('it is not valid JSON');
    if (typeof json.url !== 'string') throw found.refuse('it has no url, as a NATS context does', KNOWN);
    return { profile: fromNatsContext(found, json), found };
  }
  const properties = parseProperties(text);
  const has = (pattern: RegExp): boolean => [...properties.keys()].some((name) => pattern.test(name));
  if (has(/^(broker|web)ServiceUrl$|^serviceUrl$/)) return { profile: await fromPulsarConf(found, properties), found };
  if (has(/^(bootstrap\.servers|metadata\.broker\.list|security\.protocol)$/)) {
    return { profile: fromKafkaProperties(found, properties), found };
  }
  throw found.refuse('it has no brokerServiceUrl or bootstrap.servers', KNOWN);
}
