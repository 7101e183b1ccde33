import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.List;
import org.apache.flume.Context;
import org.apache.flume.Event;
import org.apache.flume.interceptor.Interceptor;

/**
 * Flume's stand-in for "jcase -f type -o camel". To be a fair peer it streams
 * through the JSON and splices the value, rather than building a tree.
 */
public final class CamelCaseType implements Interceptor {
    private final JsonFactory json = new JsonFactory();

    @Override
    public Event intercept(Event event) {
        try (JsonParser parser = json.createParser(event.getBody())) {
            parser.nextToken();
            while (parser.nextToken() == JsonToken.FIELD_NAME) {
                boolean isType = parser.getCurrentName().equals("type");
                if (parser.nextToken() == JsonToken.VALUE_STRING && isType) {
                    int quote = (int) parser.getTokenLocation().getByteOffset();
                    event.setBody(camelCase(event.getBody(), quote + 1));
                    break;
                }
                parser.skipChildren();
            }
            return event;
        } catch (IOException notJson) {
            return event;
        }
    }

    private static byte[] camelCase(byte[] body, int start) {
        ByteArrayOutputStream out = new ByteArrayOutputStream(body.length);
        out.write(body, 0, start);
        int at = start;
        for (; body[at] != '"'; at++) {
            if (body[at] != '_') {
                out.write(body[at - 1] == '_' ? Character.toUpperCase(body[at]) : body[at]);
            }
        }
        out.write(body, at, body.length - at);
        return out.toByteArray();
    }

    @Override
    public List<Event> intercept(List<Event> events) {
        events.forEach(this::intercept);
        return events;
    }

    @Override
    public void initialize() {}

    @Override
    public void close() {}

    public static final class Builder implements Interceptor.Builder {
        @Override
        public Interceptor build() {
            return new CamelCaseType();
        }

        @Override
        public void configure(Context context) {}
    }
}
