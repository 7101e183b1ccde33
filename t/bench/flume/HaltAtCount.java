import java.lang.management.ManagementFactory;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import javax.management.JMException;
import javax.management.ObjectName;
import org.apache.flume.Context;
import org.apache.flume.instrumentation.MonitorService;

/**
 * Ends the agent when one of its counters reaches a count, so that it can be
 * timed like a batch job. It halts, so that Flume is not charged for shutting down.
 */
public final class HaltAtCount implements MonitorService {
    private String[] counter;
    private long count;

    @Override
    public void configure(Context context) {
        counter = context.getString("counter").split("/");
        count = context.getLong("count");
    }

    @Override
    public void start() {
        Executors.newSingleThreadScheduledExecutor()
                .scheduleWithFixedDelay(this::poll, 0, 20, TimeUnit.MILLISECONDS);
    }

    private void poll() {
        try {
            ObjectName bean = new ObjectName("org.apache.flume." + counter[0]);
            Object value = ManagementFactory.getPlatformMBeanServer().getAttribute(bean, counter[1]);
            if ((Long) value >= count) {
                Runtime.getRuntime().halt(0);
            }
        } catch (JMException notYetRegistered) {
            // The component is still starting; the next poll will find it.
        }
    }

    @Override
    public void stop() {}
}
