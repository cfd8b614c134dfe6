import protobuf from 'protobufjs';
import { loadSchema } from './protobuf-schema.ts';

function indented(head: string, body: string[]): string[] {
  return [`${head} {`, ...body.map((line) => `  ${line}`), '}'];
}

function fieldLine(field: protobuf.Field): string {
  const type = field.resolvedType?.fullName.slice(1) ?? field.type;
  const keyType = field instanceof protobuf.MapField ? field.keyType : undefined;
  const declared = keyType ? `map<${keyType}, ${type}>` : `${field.repeated ? 'repeated ' : ''}${type}`;
  return `${declared} ${field.name} = ${field.id};`;
}

function linesOf(member: protobuf.ReflectionObject): string[] {
  if (member instanceof protobuf.Enum) {
    return indented(
      `enum ${member.name}`,
      Object.entries(member.values).map(([name, id]) => `${name} = ${id};`),
    );
  }
  if (member instanceof protobuf.Type) {
    const plain = member.fieldsArray.filter(({ partOf }) => !partOf).map(fieldLine);
    const oneofs = member.oneofsArray.flatMap(({ name, fieldsArray }) =>
      indented(`oneof ${name}`, fieldsArray.map(fieldLine)),
    );
    return indented(`message ${member.name}`, [...plain, ...oneofs, ...member.nestedArray.flatMap(linesOf)]);
  }
  if (!(member instanceof protobuf.Namespace) || member.fullName === '.google') return [];
  const hasTypes = member.nestedArray.some(
    (nested) => nested instanceof protobuf.Type || nested instanceof protobuf.Enum,
  );
  const heading = hasTypes && member.fullName ? [`package ${member.fullName.slice(1)};`] : [];
  return [...heading, ...member.nestedArray.flatMap(linesOf)];
}

/** A descriptor set in the style of a .proto file, for people to read and compare. */
export function describeDescriptorSet(descriptorSet: string): string {
  return linesOf(loadSchema({ descriptorSet })).join('\n');
}
