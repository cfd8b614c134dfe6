import { createRequire } from 'node:module';
import protobuf from 'protobufjs';
import descriptor from 'protobufjs/ext/descriptor.js';
import { messageOf, WeirError } from '../../../shared/model/errors.ts';
import type { DecoderSpec } from '../../../shared/model/schema.ts';
import { builtInSource } from './protobuf-built-in.ts';

export type ProtobufSpec = Extract<DecoderSpec, { format: 'protobuf' }>;
export type ProtobufFiles = Pick<ProtobufSpec, 'descriptorSet' | 'sources'>;

const WELL_KNOWN_FILE = /^google\/protobuf\/(descriptor|api|type|source_context)\.proto$/;

/** The definitions of a file that comes with Protobuf, such as google/protobuf/timestamp.proto. */
export function wellKnownFile(path: string): protobuf.INamespace | undefined {
  if (WELL_KNOWN_FILE.test(path)) {
    return createRequire(import.meta.url)(`protobufjs/${path.replace(/proto$/, 'json')}`) as protobuf.INamespace;
  }
  return path.startsWith('google/protobuf/') ? (protobuf.common.get(path) ?? undefined) : undefined;
}

function invalidSchema(reason: string, hint?: string): WeirError {
  return new WeirError('INVALID_INPUT', `The Protobuf schema is not valid: ${reason}.`, { hint });
}

/** Adds a source's definitions to `root`, and gives the paths that it imports. */
export function parseSource(path: string, source: string, root = new protobuf.Root()): string[] {
  try {
    const { imports = [], weakImports = [] } = protobuf.parse(source, root, { keepCase: true });
    return [...imports, ...weakImports];
  } catch (error) {
    throw invalidSchema(`${path}: ${messageOf(error)}`);
  }
}

function resolved(build: () => protobuf.Root, absentImports: string[], hint: string): protobuf.Root {
  try {
    return build();
  } catch (error) {
    if (absentImports.length === 0) throw invalidSchema(messageOf(error));
    throw invalidSchema(`${messageOf(error)}; these imports were not found: ${absentImports.join(', ')}`, hint);
  }
}

/** An absent import matters only if a type is missing for it: many serve just for options. */
function fromSources(sources: Record<string, string>): protobuf.Root {
  const root = new protobuf.Root();
  const imports = new Set(Object.entries(sources).flatMap(([path, source]) => parseSource(path, source, root)));
  const absent: string[] = [];
  for (const path of imports) {
    if (Object.keys(sources).some((given) => given === path || given.endsWith(`/${path}`))) continue;
    const known = wellKnownFile(path);
    const builtIn = builtInSource(path);
    if (known) root.addJSON(known.nested ?? {});
    else if (builtIn === undefined) absent.push(path);
    else for (const needed of parseSource(path, builtIn, root)) imports.add(needed);
  }
  const hint = 'Put them under the folder of the importing file, or under a folder above it.';
  return resolved(() => root.resolveAll() as protobuf.Root, absent, hint);
}

function fromDescriptorSet(bytes: Buffer): protobuf.Root {
  let files: descriptor.IFileDescriptorProto[];
  try {
    files = (descriptor.FileDescriptorSet.decode(bytes) as unknown as descriptor.IFileDescriptorSet).file;
  } catch (error) {
    throw invalidSchema(`it is not a FileDescriptorSet (${messageOf(error)})`);
  }
  const absent: string[] = [];
  const imports = new Set(files.flatMap((file) => file.dependency ?? []));
  for (const path of imports) {
    if (files.some((file) => file.name === path)) continue;
    const known = wellKnownFile(path);
    const builtIn = builtInSource(path);
    const root = protobuf.Root.fromJSON(known ?? {});
    if (builtIn !== undefined) for (const needed of parseSource(path, builtIn, root)) imports.add(needed);
    else if (!known) absent.push(path);
    files.push(...root.toDescriptor('proto3').file);
  }
  const hint = 'Write the descriptor set with: protoc --include_imports --descriptor_set_out=FILE';
  return resolved(() => protobuf.Root.fromDescriptor({ file: files }, { keepCase: true }), absent, hint);
}

export function loadSchema({ descriptorSet, sources }: ProtobufFiles): protobuf.Root {
  if (descriptorSet !== undefined) return fromDescriptorSet(Buffer.from(descriptorSet, 'base64'));
  if (sources) return fromSources(sources);
  throw invalidSchema('it has neither a descriptor set nor sources');
}

/** Every message type by its full name, each before those nested in it. */
export function messageTypesOf(namespace: protobuf.NamespaceBase): Map<string, protobuf.Type> {
  return new Map(
    namespace.nestedArray.flatMap((member): [string, protobuf.Type][] => {
      if (member instanceof protobuf.Type) return [[member.fullName.slice(1), member], ...messageTypesOf(member)];
      return member instanceof protobuf.Namespace ? [...messageTypesOf(member)] : [];
    }),
  );
}

/** The full names of the types that the compiler adds to a file: `RatesByDayEntry` for the map `rates_by_day`. */
export function mapEntryTypesOf(path: string, source: string): string[] {
  const root = new protobuf.Root();
  parseSource(path, source, root);
  return [...messageTypesOf(root)].flatMap(([owner, { fieldsArray }]) =>
    fieldsArray
      .filter(({ map }) => map)
      .map(({ name }) => `${owner}.${name.replace(/(?:^_*|_+)(.?)/g, (_, first: string) => first.toUpperCase())}Entry`),
  );
}

/** The full name of each message of one file, by its place there: `1,0` is the first one nested in the second. */
export function messageTypesByIndex(path: string, source: string): Map<string, string> {
  const root = new protobuf.Root();
  parseSource(path, source, root);
  const nested = (parent: protobuf.NamespaceBase): protobuf.Type[] =>
    parent.nestedArray.flatMap((member) => {
      if (member instanceof protobuf.Type) return [member];
      return member instanceof protobuf.Namespace ? nested(member) : [];
    });
  const visit = (parent: protobuf.NamespaceBase, place: number[]): [string, string][] =>
    nested(parent).flatMap((type, index): [string, string][] => [
      [[...place, index].join(), type.fullName.slice(1)],
      ...visit(type, [...place, index]),
    ]);
  return new Map(visit(root, []));
}
