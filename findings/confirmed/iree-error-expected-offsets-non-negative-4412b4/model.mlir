module {
  func.func @graph(%arg0: !torch.vtensor<[1],f32>) -> !torch.vtensor<[1],f32> attributes {torch.onnx_meta.ir_version = 12 : si64, torch.onnx_meta.opset_version = 24 : si64, torch.onnx_meta.producer_name = "equifuzz", torch.onnx_meta.producer_version = ""} {
    %0 = torch.operator "onnx.Constant"() {torch.onnx.value = dense_resource<c0_7> : tensor<1xsi64>} : () -> !torch.vtensor<[1],si64> 
    %1 = torch.operator "onnx.Constant"() {torch.onnx.value = dense_resource<c1_3> : tensor<1xsi64>} : () -> !torch.vtensor<[1],si64> 
    %2 = torch.operator "onnx.Constant"() {torch.onnx.value = dense_resource<c2_5> : tensor<1xsi64>} : () -> !torch.vtensor<[1],si64> 
    %3 = torch.operator "onnx.Constant"() {torch.onnx.value = dense_resource<c3_31> : tensor<1xsi64>} : () -> !torch.vtensor<[1],si64> 
    %none = torch.constant.none
    %4 = torch.operator "onnx.Slice"(%arg0, %0, %1, %2, %3) : (!torch.vtensor<[1],f32>, !torch.vtensor<[1],si64>, !torch.vtensor<[1],si64>, !torch.vtensor<[1],si64>, !torch.vtensor<[1],si64>) -> !torch.vtensor<[1],f32> 
    return %4 : !torch.vtensor<[1],f32>
  }
}

{-#
  dialect_resources: {
    builtin: {
      c0_7: "0x080000000100000000000000",
      c1_3: "0x08000000FDFFFFFFFFFFFFFF",
      c2_5: "0x080000000000000000000000",
      c3_31: "0x08000000FEFFFFFFFFFFFFFF"
    }
  }
#-}
