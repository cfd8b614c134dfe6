// Registries resolve these imports themselves, so a schema that uses them comes without a reference to them.

const enumOf = (name: string, values: string): string =>
  `enum ${name} { ${values
    .split(' ')
    .map((value, number) => `${value} = ${number};`)
    .join(' ')} }`;

/** Each field is `type name`, and they are numbered from 1. */
const messageOf = (name: string, ...fields: string[]): string =>
  `message ${name} { ${fields.map((field, index) => `${field} = ${index + 1};`).join(' ')} }`;

const ofType = (type: string, names: string): string[] => names.split(' ').map((name) => `${type} ${name}`);
const wellKnown = (name: string): string => `import "google/protobuf/${name}.proto";`;

const MONTHS = 'JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER';

const GOOGLE_TYPES: Record<string, string> = {
  calendar_period: enumOf('CalendarPeriod', 'CALENDAR_PERIOD_UNSPECIFIED DAY WEEK FORTNIGHT MONTH QUARTER HALF YEAR'),
  color:
    wellKnown('wrappers') +
    messageOf('Color', ...ofType('float', 'red green blue'), 'google.protobuf.FloatValue alpha'),
  date: messageOf('Date', ...ofType('int32', 'year month day')),
  datetime: `${wellKnown('duration')}
    message DateTime {
      int32 year = 1; int32 month = 2; int32 day = 3; int32 hours = 4; int32 minutes = 5; int32 seconds = 6; int32 nanos = 7;
      oneof time_offset { google.protobuf.Duration utc_offset = 8; TimeZone time_zone = 9; }
    }
    ${messageOf('TimeZone', 'string id', 'string version')}`,
  dayofweek: enumOf('DayOfWeek', 'DAY_OF_WEEK_UNSPECIFIED MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY SUNDAY'),
  decimal: messageOf('Decimal', 'string value'),
  expr: messageOf('Expr', ...ofType('string', 'expression title description location')),
  fraction: messageOf('Fraction', 'int64 numerator', 'int64 denominator'),
  interval:
    wellKnown('timestamp') + messageOf('Interval', ...ofType('google.protobuf.Timestamp', 'start_time end_time')),
  latlng: messageOf('LatLng', 'double latitude', 'double longitude'),
  localized_text: messageOf('LocalizedText', 'string text', 'string language_code'),
  money: messageOf('Money', 'string currency_code', 'int64 units', 'int32 nanos'),
  month: enumOf('Month', `MONTH_UNSPECIFIED ${MONTHS}`),
  phone_number: `message PhoneNumber {
      ${messageOf('ShortCode', 'string region_code', 'string number')}
      oneof kind { string e164_number = 1; ShortCode short_code = 2; }
      string extension = 3;
    }`,
  postal_address: messageOf(
    'PostalAddress',
    'int32 revision',
    ...ofType('string', 'region_code language_code postal_code sorting_code administrative_area locality sublocality'),
    ...ofType('repeated string', 'address_lines recipients'),
    'string organization',
  ),
  quaternion: messageOf('Quaternion', ...ofType('double', 'x y z w')),
  timeofday: messageOf('TimeOfDay', ...ofType('int32', 'hours minutes seconds nanos')),
};

const fileOf = (scope: string, body: string): string => `syntax = "proto3"; package ${scope}; ${body}`;

const SOURCES = new Map<string, string>([
  ...Object.entries(GOOGLE_TYPES).map(([name, body]): [string, string] => [
    `google/type/${name}.proto`,
    fileOf('google.type', body),
  ]),
  [
    'confluent/type/decimal.proto',
    fileOf('confluent.type', messageOf('Decimal', 'bytes value', 'uint32 precision', 'int32 scale')),
  ],
  // Confluent's Python client once had the file at this path.
  ['confluent/types/decimal.proto', fileOf('confluent.type', 'import public "confluent/type/decimal.proto";')],
  ['confluent/type/variant.proto', fileOf('confluent.type', messageOf('Variant', 'bytes metadata', 'bytes value'))],
  // Its extensions are left out: they are options, which change no data.
  [
    'confluent/meta.proto',
    fileOf(
      'confluent',
      messageOf('Meta', 'string doc', 'map<string, string> params', 'repeated string tags', 'repeated Rule rules') +
        messageOf('Rule', ...ofType('string', 'name doc expr sql')),
    ),
  ],
  // Apicurio's own.
  [
    'additionalTypes/decimal.proto',
    fileOf('additionalTypes', messageOf('Decimal', 'int64 units', 'int32 fraction', 'uint32 precision', 'int32 scale')),
  ],
]);

/** The source of a file that registries build in, such as google/type/money.proto. */
export function builtInSource(path: string): string | undefined {
  return SOURCES.get(path);
}
