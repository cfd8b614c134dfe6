import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.Arrays;

/** Reaches the classic objects inside the V5 client, whose API has no binary keys, ordering keys or null values. */
@SuppressWarnings("unchecked")
final class Internals {
  static <T> T field(Object target, String name) throws Exception {
    Field field = target.getClass().getDeclaredField(name);
    field.setAccessible(true);
    return (T) field.get(target);
  }

  /** A class as the target calls a static method. */
  static <T> T call(Object target, String name, Object... arguments) throws Exception {
    Class<?> type = target instanceof Class<?> given ? given : target.getClass();
    Method method =
        Arrays.stream(type.getDeclaredMethods()).filter(one -> one.getName().equals(name)).findFirst().orElseThrow();
    method.setAccessible(true);
    return (T) method.invoke(target, arguments);
  }
}
