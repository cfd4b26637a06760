module {
  func.func @graph(%arg0: !torch.vtensor<[],f64>) -> !torch.vtensor<[],f64> attributes {torch.onnx_meta.ir_version = 13 : si64, torch.onnx_meta.opset_version = 28 : si64, torch.onnx_meta.producer_name = "equifuzz", torch.onnx_meta.producer_version = ""} {
    %none = torch.constant.none
    %0 = torch.operator "onnx.Tanh"(%arg0) : (!torch.vtensor<[],f64>) -> !torch.vtensor<[],f64> 
    return %0 : !torch.vtensor<[],f64>
  }
}
