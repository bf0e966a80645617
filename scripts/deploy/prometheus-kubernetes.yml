# Scrape settings for the DaemonSet. See docs/monitoring.md.
scrape_configs:
  - job_name: rdmasnoop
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
