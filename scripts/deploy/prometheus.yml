# Scrape settings for hosts that run the systemd unit. See docs/monitoring.md.
scrape_configs:
  - job_name: rdmasnoop
    scrape_interval: 15s
    # Without this, a target's own `pod`, `namespace` or `container` pushes ours to `exported_*`.
    honor_labels: true
    static_configs:
      - targets: [node1.example:9877, node2.example:9877]
