// What decoding and encoding must agree on about the types that do not show as their fields.

import protobuf from 'protobufjs';

/** The member that names what an `Any` holds, as in Protobuf's own JSON. */
export const ANY_TYPE = '@type';
export const CONFLUENT_DECIMAL = '.confluent.type.Decimal';

const SPELLED_AS_VALUE =
  /^\.google\.protobuf\.(Any|Timestamp|Duration|Struct|(Double|Float|U?Int(32|64)|Bool|String|Bytes|List)?Value)$/;

/** Inside an `Any`, such a type goes under `value`, since it has no fields to put beside the type's name. */
export function isSpelledAsValue({ fullName }: protobuf.Type): boolean {
  return fullName === CONFLUENT_DECIMAL || SPELLED_AS_VALUE.test(fullName);
}

/** The message that a type URL names, if the schema that has `any` defines it. */
export function anyContentOf(any: protobuf.Type, url: string): protobuf.Type | undefined {
  let found: protobuf.ReflectionObject | null = any.root;
  for (const name of url.slice(url.lastIndexOf('/') + 1).split('.')) {
    found = found instanceof protobuf.Namespace ? found.get(name) : null;
  }
  return found instanceof protobuf.Type ? found : undefined;
}
