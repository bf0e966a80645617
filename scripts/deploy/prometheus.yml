# Scrape settings for either way of running `rdmasnoop serve`. See docs/fleet.md.
scrape_configs:
  - job_name: rdmasnoop
    scrape_interval: 15s
    # Without this, a target's own `pod`, `namespace` or `container` pushes ours to `exported_*`.
    honor_labels: true
    static_configs:
      - targets: [node1.example:9877, node2.example:9877]

  - job_name: rdmasnoop-kubernetes
    scrape_interval: 15s
    honor_labels: true
    kubernetes_sd_configs:
      - role: pod
        namespaces:
          names: [rdmasnoop]
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_container_port_name]
        regex: metrics
        action: keep
      # The node's name outlasts the exporter's address.
      - source_labels: [__meta_kubernetes_pod_node_name]
        target_label: instance
