import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.errors.UnsupportedVersionException;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.MessageUtil;

/** Prints every version of every coordinator record, with all fields set: its bytes, and how Kafka reads them. */
public class InternalRecords {
    static int counter = 0;

    static Object sample(Type type) throws Exception {
        int n = ++counter % 100 + 1;
        if (type instanceof ParameterizedType list) {
            Type item = list.getActualTypeArguments()[0];
            return List.of(sample(item), sample(item));
        }
        if (type == byte.class) return (byte) 4;
        if (type == short.class || type == Short.class) return (short) -n;
        if (type == int.class || type == Integer.class) return 40_000 + n;
        if (type == long.class) return Long.MAX_VALUE - n;
        if (type == String.class) return "é" + n;
        if (type == byte[].class) return new byte[] {0, (byte) -n};
        if (type == Uuid.class) return new Uuid(-n, n);
        Object structure = ((Class<?>) type).getConstructor().newInstance();
        for (Field field : structure.getClass().getDeclaredFields()) {
            if (Modifier.isStatic(field.getModifiers()) || field.getName().startsWith("_")) continue;
            field.setAccessible(true);
            field.set(structure, sample(field.getGenericType()));
        }
        return structure;
    }

    /** Kafka names each field that the version has no place for, which then goes back to its default. */
    static byte[] write(ApiMessage message, short version) throws Exception {
        try {
            return MessageUtil.toVersionPrefixedBytes(version, message);
        } catch (UnsupportedVersionException refusal) {
            Field field = message.getClass().getDeclaredField(refusal.getMessage().replaceAll(".*default (\\w+) .*", "$1"));
            field.setAccessible(true);
            field.set(message, field.get(message.getClass().getConstructor().newInstance()));
            return write(message, version);
        }
    }

    static JsonNode read(Class<?> type, byte[] bytes, short version) throws Exception {
        ApiMessage message = (ApiMessage) type.getConstructor().newInstance();
        message.read(new ByteBufferAccessor(ByteBuffer.wrap(bytes, 2, bytes.length - 2)), version);
        return (JsonNode) Class.forName(type.getName() + "JsonConverter").getMethod("write", type, short.class).invoke(null, message, version);
    }

    public static void main(String[] args) throws Exception {
        for (var log : Map.of("consumer-offsets", "group", "transaction-state", "transaction").entrySet()) {
            Class<?> types = Class.forName("org.apache.kafka.coordinator." + log.getValue() + ".generated.CoordinatorRecordType");
            for (Object type : types.getEnumConstants()) {
                ApiMessage key = (ApiMessage) sample(types.getMethod("newRecordKey").invoke(type).getClass());
                ApiMessage empty = (ApiMessage) types.getMethod("newRecordValue").invoke(type);
                byte[] keyBytes = MessageUtil.toCoordinatorTypePrefixedBytes(key);
                for (short version = 0; version <= empty.highestSupportedVersion(); version++) {
                    byte[] valueBytes = write((ApiMessage) sample(empty.getClass()), version);
                    System.out.println(new ObjectMapper().writeValueAsString(Map.of(
                        "log", log.getKey(),
                        "type", key.getClass().getSimpleName().replaceAll("Key$", ""),
                        "version", version,
                        "keyBytes", keyBytes,
                        "valueBytes", valueBytes,
                        "key", read(key.getClass(), keyBytes, (short) 0),
                        "value", read(empty.getClass(), valueBytes, version))));
                }
            }
        }
    }
}
