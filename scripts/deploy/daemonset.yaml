# One exporter on each node. Set `image` to where you pushed the Containerfile's.
# See docs/monitoring.md.
apiVersion: v1
kind: Namespace
metadata:
  name: rdmasnoop
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: rdmasnoop
  namespace: rdmasnoop
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: rdmasnoop
  template:
    metadata:
      labels:
        app.kubernetes.io/name: rdmasnoop
    spec:
      # It exits on a node with no RDMA device, so narrow this to the nodes that have one.
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      hostPID: true
      automountServiceAccountToken: false
      containers:
        - name: rdmasnoop
          image: rdmasnoop:latest
          imagePullPolicy: IfNotPresent
          args: [serve, --listen, ":9877", --host-root, /host]
          ports:
            - name: metrics
              containerPort: 9877
          readinessProbe:
            httpGet:
              path: /
              port: metrics
            timeoutSeconds: 5
          resources:
            # No CPU limit: a reader that is throttled falls behind the queues.
            requests:
              cpu: 100m
              memory: 128Mi
            limits:
              memory: 512Mi
          securityContext:
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              # The last is for kernels before 5.11, where BPF maps count as locked memory.
              add: [SYS_ADMIN, SYS_PTRACE, DAC_READ_SEARCH, SYS_RESOURCE]
            # The default profiles forbid looking into the processes of other containers.
            appArmorProfile:
              type: Unconfined
            seLinuxOptions:
              type: spc_t
          volumeMounts:
            # Only the names of the files are read.
            - name: logs
              mountPath: /host/var/log
              readOnly: true
            # A pod's own /sys lacks the ports' counters.
            - name: sys
              mountPath: /host/sys
              readOnly: true
            # Every rdmasnoop on the node counts its firmware commands there.
            - name: run
              mountPath: /run/rdmasnoop
      volumes:
        - name: run
          hostPath:
            path: /run/rdmasnoop
            type: DirectoryOrCreate
        - name: sys
          hostPath:
            path: /sys
            type: Directory
        - name: logs
          hostPath:
            path: /var/log
            type: Directory
